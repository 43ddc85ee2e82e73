/** Counts each key's pushed records in a kept table, and hands the records back. */
import { count, job } from 'millrace';
import { paimon } from 'millrace/paimon';
import type { Pushed } from './relay.js';

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const keptIn = paimon(`${root}/lake`, { columns: { key: 'int', records: 'int' }, key: ['key'] });
  const input = flow.input<Pushed>('in');
  const totals = input.keyBy('key').aggregate('totals', { records: count() }, { keptIn });
  return { input, totals, output: input.output('out') };
});
