import { job } from 'millrace';
import { postgres } from 'millrace/postgres';
import { events } from './events.js';

export default job(import.meta.url, (flow) => {
  const url = process.env.DATABASE_URL!;
  const all = flow.from('events', events);
  all.to('log', postgres({ url, table: 'log' }));
  all.to('latest', postgres({ url, table: 'latest', key: ['key'], deleteIf: ({ value }) => value % 5 === 0 }));
});
