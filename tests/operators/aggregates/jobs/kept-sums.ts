import { csv, job, max, sum } from 'millrace';
import { paimon } from 'millrace/paimon';

const totalsIn = (root: string) =>
  paimon(`${root}/totals`, {
    columns: { shop: 'string', revenue: 'decimal(20,2)', dearest: 'decimal(20,2)', wei: 'bigint?' },
    key: ['shop'],
  });

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  flow
    .from('sales', csv(`${root}/*.csv`, { shop: 'string', price: 'decimal(18,2)', wei: 'bigint?' }))
    .keyBy('shop')
    .aggregate('totals', { revenue: sum('price'), dearest: max('price'), wei: sum('wei') }, { keptIn: totalsIn(root) });
});
