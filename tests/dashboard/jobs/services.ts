/** Writes what is pushed to PostgreSQL or to Redis, whichever `url` names. */
import { job } from 'millrace';
import { postgres } from 'millrace/postgres';
import { redis } from 'millrace/redis';

type Sale = { shop: string };

export default job(import.meta.url, (flow, { url }: { root: string; url: string }) => {
  const sales = flow.input<Sale>('sales');
  const sink = url.startsWith('redis:')
    ? redis<Sale>({ url, key: ({ shop }) => shop, value: () => 'sold' })
    : postgres<Sale>({ url, table: 'sales' });
  sales.to('service', sink);
  return { sales };
});
