import { expect, test } from 'vitest';
import { expectSameRows, Scene } from '../harness/scene.js';
import { dataFile } from './data-file.js';
import { askDuckDb } from './duckdb.js';
import flightWeather, { type Params } from './jobs/flight-weather.js';

const files = { flightsFile: dataFile('flights.csv'), weatherFile: dataFile('weather.jsonl') };

// A flight on the hour meets a report at each bound.
const PAIRS = `
  SELECT epoch_ms(sched_dep)::DOUBLE AS sched_dep, carrier, flight::INTEGER AS flight, f.origin,
         epoch_ms(ts)::DOUBLE AS observed, temp
  FROM read_csv($flightsFile, types = { 'sched_dep': 'TIMESTAMP' }) f
  JOIN read_json($weatherFile, columns = { ts: 'TIMESTAMP', origin: 'VARCHAR', temp: 'DOUBLE' }) w
    ON f.origin = w.origin AND ts BETWEEN sched_dep - INTERVAL 1 HOUR AND sched_dep`;

test.each([1, 3])("on %i workers, flights joined to the weather of the hour before equal DuckDB's", async (workers) => {
  const scene = new Scene<Params>(flightWeather, files);
  expect(await scene.finish({ workers })).toMatchObject({ recordsIn: 51_663 + 4237, rejects: [], warnings: [] });
  expectSameRows(scene.rows(), await askDuckDb(PAIRS, files));
});
