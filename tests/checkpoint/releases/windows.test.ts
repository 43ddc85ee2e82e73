/** Savepoints with windows, joins, collections, classes and the host's logs. Like all of `stored/`, they are never rewritten. */
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { all, Host, recordsOf } from '../../ports/support.js';
import collectionsJob, { AFTER as AFTER_COLLECTIONS } from './collections-job.js';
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

const stored = (name: string) => fileURLToPath(new URL(`stored/${name}`, import.meta.url));

test.each(['version-2-windows', 'version-3-windows'])(
  'a job resumes from %s on another number of workers, as if it had never stopped',
  async (name) => {
    const app = await new Host(windowsJob).start({ from: stored(name), workers: 1 });
    expect(await app.ports.events.push(AFTER)).toEqual({ input: 'events', offset: 5 });
    await app.stop({ drain: true });
    const expected = Object.entries(RESULTS).flatMap(([step, results]) => results.map((result) => `${step} ${result}`));
    expect(recordsOf(await all(app.ports.lines)).sort()).toEqual([...expected, ...OTHERS].sort());
  },
);

test('a job resumes with small and large maps and lists, timers and blocks of panes', async () => {
  const app = await new Host(collectionsJob).start({ from: stored('version-3-collections'), workers: 1 });
  await app.ports.events.push(AFTER_COLLECTIONS);
  await app.stop({ drain: true });
  expect(recordsOf(await all(app.ports.lines)).sort()).toEqual([
    'report ada 東: 7 7 4 8200',
    'report bob 東: 2415 2415 69 7900',
    'slid ada: 3 4',
    'slid bob: 70 69',
  ]);
});
