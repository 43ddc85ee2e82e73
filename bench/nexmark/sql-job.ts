/** Runs a query of `streaming-sql.ts`. */
import { job } from 'millrace';
import { relation, sql } from 'millrace/sql';
import { digests, type Params } from '../harness.js';
import { rowDigest } from './digest.js';
import { publish, site } from './site.js';
import type { Query } from './sql.js';
import { STREAMING_SQL, UPDATING } from './streaming-sql.js';

const [BIGINT, STRING, TIME] = ['BIGINT', 'STRING', 'TIMESTAMP(3)'];
const TIMED = { time: 'dateTime' } as const;

const digestOf = (row: object | undefined): number => (row === undefined ? 0 : rowDigest(Object.values(row)));

export default job(import.meta.url, (flow, params: Params) => {
  const { people, auctions, bids } = site(flow, params);
  const name = params.workload as Query;
  const tables = Object.entries({
    person: () => relation(people(), { id: BIGINT, name: STRING, city: STRING, state: STRING, dateTime: TIME }, TIMED),
    auction: () =>
      relation(auctions(), { id: BIGINT, seller: BIGINT, category: BIGINT, dateTime: TIME, expires: TIME }, TIMED),
    bid: () =>
      relation(bids(), { auction: BIGINT, bidder: BIGINT, price: BIGINT, dateTime: TIME, extra: STRING }, TIMED),
  }).filter(([table]) => new RegExp(`(FROM|JOIN|TABLE) ${table}\\b`).test(STREAMING_SQL[name]));
  // The text is shared with Flink, so the template is put together here, with a relation at each question mark.
  const views = tables.map(([table]) => `${table} AS (SELECT *, dateTime AS ts FROM ?)`);
  const parts = `WITH ${views.join(', ')} ${STREAMING_SQL[name]}`.split('?');
  const query = sql(Object.assign(parts, { raw: parts }), ...tables.map(([, relationOf]) => relationOf()));
  if (!UPDATING.has(name)) return publish(query.toStream(name), params);
  const digested = query.changes(name).map(({ before, after }) => (digestOf(after) - digestOf(before)) | 0);
  digested.to('digests', digests(params));
  return { digested };
});
