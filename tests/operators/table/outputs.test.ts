import { expect, test } from 'vitest';
import type { Stream } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { clock, END, type Item, record, testOperator, watermark } from '../../harness/operator.js';
import { ascending, inline, NOW, scripted } from '../../harness/simulated.js';

const thinned = (on: 'wall' | 'event') => (left: Stream<Item>) =>
  left
    .keyBy('key')
    .latest('rows', { deleteIf: ({ value }) => value === 0 })
    .thin('thinned', '10ms', { clock: on })
    .changes()
    .map(({ key, before, after }) => `${key}: ${before?.value} to ${after?.value}`);

testOperator([
  {
    name: 'thinning by the clock gives one change for each key and interval, and none for a row that came and went',
    build: thinned('wall'),
    script: [
      [record('a', 0, 1)],
      [record('a', 0, 2)],
      [record('b', 0, 1)],
      [record('b', 0, 0)],
      [clock(10), 'a: undefined to 2'],
      [record('a', 0, 3)],
      [record('a', 0, 0)],
      [END, 'a: 2 to undefined'],
    ],
  },
  {
    name: 'thinning by event time keeps the order of a key, and loses no late change',
    build: thinned('event'),
    script: [
      [record('a', 1, 1)],
      [record('a', 2, 2)],
      [record('a', 15, 3), 'a: undefined to 2'],
      [record('a', 3, 4)],
      [watermark(19), 'a: 2 to 4'],
      [record('a', 4, 5)],
      [END, 'a: 4 to 5'],
    ],
  },
]);

test.each([1, 2, 3, 4, 5, 6])(
  'final rows come once through crashes and rescales in their midst: seed %i',
  async (seed) => {
    const job = inline((flow) => {
      const source = flow.from('in', scripted<{ id: number }>());
      return {
        source,
        ids: source
          .keyBy('id')
          .latest('rows')
          .finalRows()
          .map(({ id }) => id),
      };
    });
    const simulation = simulate(job, {
      now: NOW,
      seed,
      chaos: true,
      alignment: 'unaligned',
      memory: seed % 2 ? '0.2MB' : undefined,
    });
    const ids = Array.from({ length: 9000 }, (_, id) => id);
    simulation.ports.source.push(...ids.map((id) => ({ id })));
    await simulation.advanceTo(NOW);
    expect(simulation.ports.ids.take()).toEqual([]);
    simulation.ports.source.end();
    for (const workers of [3, 1, 2]) await simulation.crash({ workers });
    await simulation.finish();
    expect(ascending(simulation.ports.ids.take())).toEqual(ids);
  },
);
