/**
 * Adds to one table, by a sink or by `keptIn`. It dies as the service answers the nth request that matches KILL_AT, and
 * with none it reads a little more, prints from where to where, and ends.
 */
import { subscribe } from 'node:diagnostics_channel';
import { writeSync } from 'node:fs';
import type { ClientRequest } from 'node:http';
import { count, job, sum } from 'millrace';
import { entries, RECORDS_PER_READ } from '../../../paimon/jobs/killed-input.js';
import { tablesAt } from './tables.js';

const aim: { pattern: string; nth: number } | null = JSON.parse(process.env.KILL_AT ?? 'null');
let seen = 0;

subscribe('http.client.response.finish', (message) => {
  const { method, path } = (message as { request: ClientRequest }).request;
  if (aim && new RegExp(aim.pattern).test(`${method} ${path}`) && ++seen === aim.nth)
    process.kill(process.pid, 'SIGKILL');
});

function endAfter(from: number): number {
  if (aim) return Infinity;
  const end = from + 10 * RECORDS_PER_READ;
  writeSync(1, JSON.stringify({ from, end }));
  return end;
}

export default job(import.meta.url, (flow, { location, table }: { location: string; table: 'sums' | 'kept' }) => {
  // A commit that loses to a compaction can wait many seconds for SeaweedFS to say so.
  const { sums, kept } = tablesAt({ location }, { 'write-only': true });
  const input = flow.from('entries', entries(endAfter));
  if (table === 'sums') input.map(({ key, value }) => ({ key, n: 1, total: value })).to('sums', sums.sink());
  else input.keyBy('key').aggregate('kept', { n: count(), total: sum('value') }, { keptIn: kept });
});
