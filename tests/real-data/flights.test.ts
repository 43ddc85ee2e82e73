import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { expectSameRows, Scene } from '../harness/scene.js';
import { judged, windowRows } from '../runtime/jobs-on-threads/model.js';
import { dataFile } from './data-file.js';
import departures, { type Params } from './jobs/departures.js';

const file = dataFile('flights.csv');
const HOUR = { sizeMs: 3_600_000 };

// No cell of this file is quoted.
const [header, ...lines] = readFileSync(file, 'utf8')
  .trimEnd()
  .split('\n')
  .map((line) => line.split(','));
const flights = lines.map((cells, i) => ({
  at: Date.parse(cells[header!.indexOf('sched_dep')]!),
  origin: cells[header!.indexOf('origin')]!,
  position: `${file}:${i + 2}`,
}));
const { onTime, late } = judged(flights, HOUR, HOUR.sizeMs);

describe.each([1, 2, 4])('on %i workers, with an hour of disorder', (workers) => {
  test.each(['count', 'fold'] as const)(
    'hourly flights by %s and the late rejects equal a naive loop',
    async (aggregate) => {
      const scene = new Scene<Params>(departures, { file, aggregate });
      expect(await scene.finish({ workers })).toMatchObject({
        recordsIn: 51_663,
        rejects: [{ step: 'per-hour', reason: 'late', count: late.length }],
      });
      expectSameRows(
        scene.rows(),
        windowRows(onTime, 'origin', HOUR, (group) => ({ flights: group.length })),
      );
      expectSameRows(
        scene.rejects().map(({ record, position }) => ({ record, position })),
        late.map(({ at, origin, position }) => ({ record: { sched_dep: at, origin }, position })),
      );
    },
  );
});
