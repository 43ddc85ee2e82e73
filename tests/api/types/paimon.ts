/** Compiled, never run. */
import { count, type Decimal, job, jsonl, type Stream } from 'millrace';
import { paimon } from 'millrace/paimon';

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
type Of<S> = S extends Stream<infer T> ? T : never;
type Row = { day: string; id: number; big: bigint | null; price: Decimal; raw: Uint8Array | null };

const table = paimon('t', {
  columns: { day: 'date', id: 'int', big: 'bigint?', price: 'decimal(10,2)', raw: 'bytes?' },
  key: ['day', 'id'],
  partitionBy: ['day'],
});

job('x', (flow) => {
  const rows = flow.from('rows', table.source());
  const changes = flow.from('changes', table.source({ follow: true }));
  const sales = flow.from('sales', jsonl<{ day: string; id: number; price: string; shop: string }>('f'));
  const found = changes.keyBy('id').lookup('found', table, (_, all) => [...all], { after: '_snapshot' });
  true satisfies Same<Of<typeof rows>, Row>;
  true satisfies Same<Of<typeof found>, Readonly<Row>[]>;
  true satisfies Same<Of<typeof changes>['_kind'], '+I' | '-U' | '+U' | '-D'>;
  sales.to('sales', table.sink());
  changes.to('copy', table.sink({ commitEvery: '1m' }));
  sales.keyBy('shop', 'id').lookup('in order', table, () => 0);
  sales.keyBy('day', 'id').aggregate('kept', { n: count() }, { keptIn: table });

  // @ts-expect-error: a column that cannot be null is missing
  sales.map(({ day, id }) => ({ day, id })).to('short', table.sink());
  // @ts-expect-error: a decimal is text
  sales.map((sale) => ({ ...sale, price: 1 })).to('number', table.sink());
  const texts = sales.map(({ shop }) => ({ id: shop })).keyBy('id');
  // @ts-expect-error: the id is a number
  texts.lookup('text', table, () => 0);
  // @ts-expect-error: only the job's own tables have an order
  sales.keyBy('id').lookup('ordered', table, () => 0, { order: 'event' });
});

await table.delete({ day: ['2024-01-31'], id: 1 });
// @ts-expect-error: a delete selects by the key
await table.delete({ price: '1.00' });
// @ts-expect-error: the key names no column
paimon('t', { columns: { id: 'int' }, key: ['di'] });
// @ts-expect-error: there is no such type
paimon('t', { columns: { id: 'number' }, key: ['id'] });
// @ts-expect-error: a partition's columns are in the key
paimon('t', { columns: { id: 'int', day: 'date' }, key: ['id'], partitionBy: ['day'] });
