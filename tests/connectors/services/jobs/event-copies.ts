import { job } from 'millrace';
import { duckdb } from 'millrace/duckdb';
import { paimon } from 'millrace/paimon';
import { postgres } from 'millrace/postgres';
import { redis } from 'millrace/redis';
import { latestEvents } from './events.js';

export const CREATE = 'CREATE TABLE latest (id integer, key integer PRIMARY KEY, value integer, text text)';

export default job(import.meta.url, (flow) => {
  const latest = latestEvents(flow);
  latest.to('postgres', postgres({ url: process.env.DATABASE_URL!, table: 'latest' }));
  latest.to('duckdb', duckdb({ path: 'latest.duckdb', table: 'latest', create: CREATE }));
  latest.to('redis', redis({ url: process.env.REDIS_URL!, prefix: 'latest:' }));
  const columns = { id: 'int', key: 'int', value: 'int', text: 'string' } as const;
  latest.to('paimon', paimon('lake', { columns, key: ['key'] }).sink());
});
