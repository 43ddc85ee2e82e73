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

const log = paimon('log', {
  columns: {
    day: 'date',
    at: 'time-of-day?',
    lines: { array: { row: { sku: 'string', n: 'int?' } } },
    counts: { map: ['string', 'bigint'], nullable: true },
  },
  key: [],
  partitionBy: ['day'],
});
type Logged = {
  day: string;
  at: string | null;
  lines: { sku: string; n: number | null }[];
  counts: Map<string, bigint> | null;
};

job('y', (flow) => {
  const rows = flow.from('rows', log.source());
  true satisfies Same<Of<typeof rows>, Logged>;
  rows.keyBy('day').lookup('same day', log, (_, all) => [...all].length);
  rows.map(({ day, lines }) => ({ day, lines })).to('copy', log.sink());
  // @ts-expect-error: a line is an object
  rows.map(({ day }) => ({ day, lines: ['a'] })).to('texts', log.sink());
  const numbered = rows.map(() => ({ day: 1 })).keyBy('day');
  // @ts-expect-error: a day is text
  numbered.lookup('number', log, () => 0);
});

await log.delete({ day: '2024-01-31' });
await table.delete({ day: ['2024-01-31'], id: 1 });
// @ts-expect-error: a delete selects by the key
await table.delete({ price: '1.00' });
// @ts-expect-error: the key names no column
paimon('t', { columns: { id: 'int' }, key: ['di'] });
// @ts-expect-error: there is no such type
paimon('t', { columns: { id: 'number' }, key: ['id'] });
// @ts-expect-error: a partition's columns are in the key
paimon('t', { columns: { id: 'int', day: 'date' }, key: ['id'], partitionBy: ['day'] });
