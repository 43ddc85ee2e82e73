import { job } from 'millrace';
import { duckdb } from 'millrace/duckdb';
import { events } from './events.js';

const path = 'out/events.duckdb';
const COLUMNS = 'id INTEGER, key INTEGER, value INTEGER, text VARCHAR';

export default job(import.meta.url, (flow) => {
  const all = flow.from('events', events);
  all.to('log', duckdb({ path, table: 'log', create: `CREATE TABLE log (${COLUMNS})` }));
  all.to(
    'latest',
    duckdb({
      path,
      table: 'latest',
      create: `CREATE TABLE latest (${COLUMNS}, PRIMARY KEY (key))`,
      key: ['key'],
      deleteIf: ({ value }) => value % 5 === 0,
    }),
  );
});
