/** A savepoint with triggered windows, joins, classes and the host's logs. Like all of `stored/`, it is never rewritten. */
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { all, Host, recordsOf } from '../../ports/support.js';
import windowsJob, { AFTER } from './windows-job.js';

/** Some of them are in the savepoint's log of the output, unread. */
const RESULTS = {
  late: ['10000: 1', '10000: 9', '10000: 9 final', '20000: 22', '20000: 22 final'],
  early: ['60000: 31', '60000: 31 final'],
  continuous: ['60000: 31', '60000: 31', '60000: 31 final'],
  purging: ['60000: 3', '60000: 12', '60000: 16 final'],
  evicting: ['60000: 28 final'],
  merging: ['24500: 31', '24500: 31 final'],
  counting: ['2: 3 final', '4: 15 final'],
  calendar: ['2646000000: 31 final'],
  keyless: ['60000: 31 final'],
  ordered: ['1: 1 1 1.00 true', '2: 3 3 1.50 true', '16: 19 19 6.33 true', '4: 23 23 5.75 true'],
};

const OTHERS = [
  ...['numbers: 5 1 16 6.2', 'objects: 20 1+2+4+8+16', 'reduce: 31', 'process: 31'],
  ...['windowJoin: 1 4', 'windowJoin: 1 16', 'windowJoin: 2 4', 'windowJoin: 2 16', 'coGroup: 9 20'],
  ...['join: 2 16', 'paired: 2 4', 'alone: 2 undefined'],
];

test('a job resumes from it on another number of workers, and gives what one that never stopped does', async () => {
  const from = fileURLToPath(new URL('stored/version-2-windows', import.meta.url));
  const app = await new Host(windowsJob).start({ from, workers: 1 });
  expect(await app.ports.events.push(AFTER)).toEqual({ input: 'events', offset: 5 });
  await app.stop({ drain: true });
  const expected = Object.entries(RESULTS).flatMap(([step, results]) => results.map((result) => `${step} ${result}`));
  expect(recordsOf(await all(app.ports.lines)).sort()).toEqual([...expected, ...OTHERS].sort());
});
