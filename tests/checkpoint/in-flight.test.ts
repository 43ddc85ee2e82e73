import { expect, it } from 'vitest';
import { replayOf } from '../../src/checkpoint/stored/in-flight.js';

it.each([
  ['had not reached the last finite watermark', [100], [900, Infinity]],
  ['had, where another had not', [900, 100], [900, Infinity]],
  ['had handled the end', [Infinity], []],
])(
  'after a checkpoint that overtook the end of the input, an actor that %s goes on as a live one',
  async (_, starts, expected) => {
    const groups = { from: 0, to: 256 };
    const parts = starts.map((start) => ({ ...groups, start, end: Infinity, highest: 900 }));
    const { batches } = await replayOf({ parts, end: Infinity, groups, owns: () => true, load: async () => [] });
    expect(batches.map(({ watermark }) => watermark)).toEqual(expected);
  },
);
