import { describe, expect, test } from 'vitest';
import { expectSameRows, Scene } from '../../harness/scene.js';
import perMinute, { type Params } from './jobs/per-minute.js';
import { at, EPOCH_MS, minute } from './minutes.js';

const GOOD_ROWS = 12_000;

/** The bad line comes after several blocks, and after lines that are not one record each. */
const FORMATS = [
  { source: 'csv', head: `key,at,note\na,${EPOCH_MS},"two\nlines"\n\n`, good: `a,${EPOCH_MS},\n`, bad: 'a,noon,' },
  {
    source: 'jsonl',
    head: `\n{"key":"a","at":${EPOCH_MS}}\r\n\n\n`,
    good: `{"key":"a","at":${EPOCH_MS}}\n`,
    bad: '{"key":',
  },
] as const;
const BAD_LINE = 4 + GOOD_ROWS + 1;

describe.each([1, 3])('on %i workers', (workers) => {
  describe.each(FORMATS)('a malformed $source row', ({ source, head, good, bad }) => {
    const files = { [`in.${source}`]: `${head}${good.repeat(GOOD_ROWS)}${bad}\n${good}` };

    test('is a reject with its text, file and line, and the other rows count', async () => {
      const scene = new Scene<Params>(perMinute, { source }, files);
      const status = await scene.finish({ workers });
      const position = `${scene.root}/in.${source}:${BAD_LINE}`;
      expect(scene.rejects()).toMatchObject([{ step: 'events', reason: 'decode', record: bad, position }]);
      expect(scene.rows()).toEqual([minute(0, GOOD_ROWS + 2)]);
      expect(status).toMatchObject({ recordsIn: GOOD_ROWS + 3, rejects: [{ reason: 'decode', count: 1 }] });
    });

    test('stops the job with that position if nothing reads rejects', async () => {
      const scene = new Scene<Params>(perMinute, { source, ignoresRejects: true }, files);
      const error = await scene.failure({ workers });
      expect(error.place).toMatchObject({ step: 'events', position: `${scene.root}/in.${source}:${BAD_LINE}` });
      expect(error.message).toContain('flow.rejects');
      expect(scene.rows()).toEqual([]);
    });
  });

  test('a record without a usable time or key is a reject with its line', async () => {
    const lines = [...at(1), { key: 'a' }, { key: 'a', at: 'noon' }, null, { at: EPOCH_MS }, ...at(2)];
    const text = lines.map((line) => JSON.stringify(line)).join('\n');
    const scene = new Scene<Params>(perMinute, { source: 'jsonl' }, { 'in.jsonl': text });
    await scene.finish({ workers });
    expect(scene.rows()).toEqual([minute(0, 2)]);
    expectSameRows(
      scene.rejects().map(({ reason, position }) => `${reason} ${position?.split(':').at(-1)}`),
      ['time 2', 'time 3', 'time 4', 'key 5'],
    );
  });
});
