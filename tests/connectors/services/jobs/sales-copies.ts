import { join } from 'node:path';
import { files, job } from 'millrace';
import { duckdb } from 'millrace/duckdb';
import { paimon } from 'millrace/paimon';
import { postgres } from 'millrace/postgres';
import { redis } from 'millrace/redis';
import { salesTable } from '../../copied-table.js';

export const CREATE = `CREATE TABLE sales (
  shop text, till integer, "at" bigint, total decimal(20,2), units bigint, note text, PRIMARY KEY (till, shop))`;

const columns = { shop: 'string', till: 'int', total: 'decimal(20,2)?', units: 'bigint', note: 'string?' } as const;
export const lakeIn = (root: string) => paimon(join(root, 'lake'), { columns, key: ['till', 'shop'] });

export default job(import.meta.url, (flow, params: { root: string; postgresUrl: string; redisUrl: string }) => {
  const { root, postgresUrl, redisUrl: url } = params;
  const sales = salesTable(flow, root);
  sales.to('postgres', postgres({ url: postgresUrl, table: 'sales' }));
  sales.to('duckdb', duckdb({ path: join(root, 'sales.duckdb'), table: 'sales', create: CREATE }));
  sales.to('redis', redis({ url, prefix: 'row:' }));
  sales.to('units', redis({ url, prefix: 'units:', key: ({ shop }) => shop, value: ({ units }) => `${units}` }));
  sales.to('paimon', lakeIn(root).sink());
  const logged = { _kind: 'string', ...columns, _partial: 'string?' } as const;
  sales.to('csv', files(join(root, 'csv'), { format: 'csv', columns: logged, header: false }));
});
