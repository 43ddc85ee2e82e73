/** Compiled, never run. */
import { job, jsonl } from 'millrace';
import { type DuckdbOptions, duckdb } from 'millrace/duckdb';
import { type PostgresOptions, postgres } from 'millrace/postgres';

interface Order {
  id: number;
  shop: string;
  isCancelled: boolean;
}

const url = 'postgres://db/shop';
const path = 'shop.duckdb';
const table = 'orders';

job('x', (flow) => {
  const orders = flow.from('orders', jsonl<Order>('f'));
  orders.to('a', postgres({ url, table }));
  orders.to('b', postgres({ url, table, key: ['id'], fields: ['shop'], deleteIf: (order) => order.isCancelled }));
  orders.to('c', duckdb({ path, table, key: ['shop', 'id'], deleteIf: (order) => order.isCancelled }));

  const madeAhead = postgres({ url, table, key: ['id'], tls: { ca: 'pem' } });
  orders.to('d', madeAhead);
  const typed: PostgresOptions<Order> & DuckdbOptions<Order> = { url, path, table, key: ['id'] };
  orders.to('e', duckdb(typed));

  const changes = orders.keyBy('id').latest('latest').changes();
  const rows = changes.map(({ id, after }) => after ?? { id, isGone: true });
  rows.to('f', postgres({ url, table, key: ['id'], fields: ['shop'], deleteIf: (row) => 'isGone' in row }));

  const latest = orders.keyBy('id').latest('copied');
  latest.to('copy', postgres({ url, table }));
  latest.to('part', duckdb({ path, table, key: ['id'], fields: ['shop'], deleteIf: (row) => row.isCancelled }));
  latest.to('ahead', madeAhead);

  // @ts-expect-error: an order has no such field
  orders.to('g', postgres({ url, table, key: ['number'] }));
  // @ts-expect-error: an order has no such field
  orders.to('h', duckdb({ path, table, fields: ['price'] }));
  // @ts-expect-error: an order has no such field
  orders.to('i', duckdb({ path, table, key: ['id'], deleteIf: (order) => order.isGone }));
  const ids = orders.map(({ id }) => id);
  // @ts-expect-error: a row is made of an object
  ids.to('j', postgres({ url, table }));
  // @ts-expect-error: no row is dropped in silence
  orders.to('k', postgres({ url, table, onRefusal: 'skip' }));
});
