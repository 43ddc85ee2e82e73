import { csv, job } from 'millrace';
import { duckdb } from 'millrace/duckdb';

export default job(import.meta.url, (flow) => {
  const file = csv('visits/*.csv', { site: 'string', user: 'string', agent: 'string', at: 'time' });
  flow
    .from('visits', file)
    .filter(({ user, agent }) => user.trim() !== '' && !/bot|crawler|spider/i.test(agent))
    .map(({ site, user, at }) => ({ site: site.trim().toLowerCase(), visitor: user.trim(), seen_at: at }))
    .to(
      'clean',
      duckdb({
        path: 'visits.duckdb',
        table: 'visits',
        create: 'CREATE TABLE visits (site VARCHAR NOT NULL, visitor VARCHAR NOT NULL, seen_at TIMESTAMPTZ NOT NULL)',
      }),
    );
});
