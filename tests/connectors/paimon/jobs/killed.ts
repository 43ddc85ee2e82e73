/** Writes five tables until it is killed. With no aim, it reads a little more, prints where it will end, and ends. */
import { writeSync } from 'node:fs';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { isMainThread } from 'node:worker_threads';
import { count, job, sum } from 'millrace';
import { entries, growingKeyOf, RECORDS_PER_READ } from './killed-input.js';
import { killAt } from './killed-moments.js';
import { tablesIn } from './killed-tables.js';

const root = resolve('tables');
const aim = process.env.KILL_AT;
if (aim) killAt(root, JSON.parse(aim));

// It waits for its turn here, so that it can load while the run before it works.
if (isMainThread) await text(process.stdin);

function endAfter(from: number): number {
  if (aim) return Infinity;
  const end = from + 20 * RECORDS_PER_READ;
  writeSync(1, `${end}\n`);
  return end;
}

export default job(import.meta.url, (flow) => {
  const { sums, latest, dynamic, log, kept } = tablesIn(root);
  const input = flow.from('entries', entries(endAfter));
  input.map(({ key, value }) => ({ key, n: 1, total: value })).to('sums', sums.sink());
  input
    .map(({ id, key, isDeletion }) => ({ half: key % 2, key, id, _kind: isDeletion ? ('-D' as const) : undefined }))
    .to('latest', latest.sink());
  input.map((entry) => ({ key: growingKeyOf(entry), n: 1 })).to('dynamic', dynamic.sink());
  input.to('log', log.sink());
  input.keyBy('key').aggregate('kept', { n: count(), total: sum('value') }, { keptIn: kept });
});
