/** Each kind of state, as a real run left it. Like all of `stored/`, these folders are never rewritten. */
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { start } from 'millrace';
import { describe, expect, it } from 'vitest';
import { folderWith, lines } from '../harness/child.js';
import { expectSameRows } from '../harness/scene.js';
import inFlightJob, { EVENTS, KEYS } from './stored-in-flight-job.js';
import storedJob from './stored-job.js';

/** Each record's `n` is a power of two, so a sum shows which records it holds. Those up to 8 came before the stop. */
const RESULTS = {
  list: ['16: 1 2 8 16', '32: 4 32', '64: 64', '128: 1 2 8 16 128'],
  map: ['16: 1@1000 2@2000 8@11000 16@12000', '32: 4@3000 32@14000', '64: 64@39000', '128: 128@40000'],
  table: ['16: Lovelace', '32: Kahn', '64: undefined', '128: Lovelace'],
  // The first record's timer fired before the stop, as did the sliding windows that end at 10000.
  timer: [
    '2: ada 11500',
    '4: bob 12500',
    '8: ada 20500',
    '16: ada 21500',
    '32: bob 23500',
    '64: cy 48500',
    '128: ada 49500',
  ],
  session: [
    'ada 1000-22000: 27',
    'ada 40000-50000: 128',
    'bob 3000-13000: 4',
    'bob 14000-24000: 32',
    'cy 39000-49000: 64',
  ],
  sliding: [
    'ada 0-20000: 27',
    'ada 10000-30000: 24',
    'ada 30000-50000: 128',
    'ada 40000-60000: 128',
    'bob 0-20000: 36',
    'bob 10000-30000: 32',
    'cy 20000-40000: 64',
    'cy 30000-50000: 64',
  ],
  join: ['2 16', '8 16', '16 2', '16 8'],
  held: ['1', '2', '4', '8'],
};

const stored = (name: string): string => fileURLToPath(new URL(`stored/${name}`, import.meta.url));

describe.each([1, 3])('on %i workers', (workers) => {
  it('each kind of state resumes from a savepoint of version 2', async () => {
    const dir = folderWith();
    const out = join(dir, 'out.txt');
    const from = stored('version-2-savepoint');
    await (await start(storedJob, { dir, from, workers, params: { out, pauses: false } })).done;
    const expected = Object.entries(RESULTS).flatMap(([kind, results]) => results.map((result) => `${kind} ${result}`));
    expect(lines(readFileSync(out, 'utf8')).sort()).toEqual(expected.sort());
  });

  it('records, partial aggregates and results that were in flight resume from version 2, compressed', async () => {
    const dir = folderWith();
    const out = join(dir, 'out.txt');
    cpSync(stored('version-2-in-flight'), join(dir, 'checkpoints'), { recursive: true });
    const app = await start(inFlightJob, { dir, workers, params: { out, isKilled: false } });
    await app.done;
    const expected = Array.from({ length: EVENTS }, (_, at) => `${at}: ${Math.floor(at / KEYS) + 1} true`);
    for (let from = -100; from < EVENTS; from += 100) {
      const n = (Math.min(from + 200, EVENTS) - Math.max(from, 0)) / KEYS;
      for (let key = 0; key < KEYS; key++) expected.push(`${key} from ${from}: ${n}`);
    }
    expectSameRows(lines(readFileSync(out, 'utf8')), expected);
    expect(app.status().recordsIn).toBe(EVENTS - 1200);
  });
});
