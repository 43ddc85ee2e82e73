/** Compiled, never run. */
import { csv, type Decimal, files, job, jsonl, type Sink, type Stream } from 'millrace';
import { parquet } from 'millrace/parquet';

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
type Of<S> = S extends Stream<infer T> ? T : never;
type Row = { day: string; id: number; big: bigint | null; price: Decimal; at: number; raw: Uint8Array | null };

const columns = { day: 'date', id: 'int', big: 'bigint?', price: 'decimal(10,2)', at: 'time', raw: 'bytes?' } as const;
const plain = files('out');
true satisfies Same<typeof plain, Sink<unknown>>;

job('x', (flow) => {
  const rows = flow.from('rows', parquet('*.parquet', columns, { zone: 'UTC' }));
  true satisfies Same<Of<typeof rows>, Row>;
  rows.to('copy', files('out', { format: 'parquet', columns, partitionBy: ['day', 'big'], compression: 'snappy' }));

  const shared = { shop: 'string', cents: 'int?', at: 'time:s' } as const;
  flow.from('orders', csv('*.csv', shared)).to('orders', files('out', { format: 'csv', columns: shared }));

  const sales = flow.from('sales', jsonl<{ shop: string; cents: number; note?: string; tags: string[] }>('f'));
  sales.to('plain', files('out'));
  sales.map(({ cents }) => cents).to('numbers', files('out', { rollEvery: '1m', rollSize: '128MB' }));
  sales.to('by shop', files('out', { partitionBy: ['shop'] }));
  sales.to('some', files('out', { format: 'csv', columns: { cents: 'int', note: 'string?' }, partitionBy: ['shop'] }));
  sales.to(
    'by note',
    files('out', { format: 'csv', columns: { cents: 'int', note: 'string?' }, partitionBy: ['note'] }),
  );

  // @ts-expect-error: the records have no such field
  sales.to('missing', files('out', { format: 'parquet', columns: { price: 'int' } }));
  // @ts-expect-error: the field is text
  sales.to('mistyped', files('out', { format: 'parquet', columns: { shop: 'int' } }));
  // @ts-expect-error: the field may be missing
  sales.to('not null', files('out', { format: 'csv', columns: { note: 'string' } }));
  // @ts-expect-error: the records have no such field
  sales.to('no field', files('out', { partitionBy: ['day'] }));
  // @ts-expect-error: nor here
  sales.to('no field', files('out', { format: 'csv', columns: { cents: 'int' }, partitionBy: ['day'] }));
  // @ts-expect-error: an array names no folder
  sales.to('array', files('out', { partitionBy: ['tags'] }));
});

// @ts-expect-error: CSV needs columns
files('out', { format: 'csv' });
// @ts-expect-error: JSON Lines has none
files('out', { columns: { id: 'int' } });
// @ts-expect-error: only CSV has a header
files('out', { format: 'parquet', columns: { id: 'int' }, header: false });
// @ts-expect-error: a size has a unit
files('out', { rollSize: 1000 });
// @ts-expect-error: there is no such type
parquet('f', { id: 'number' });
