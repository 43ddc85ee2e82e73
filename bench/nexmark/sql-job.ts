/** Runs a query of `streaming-sql.ts`. */
import { job } from 'millrace';
import { relation, sql } from 'millrace/sql';
import { digests, type Params } from '../harness.js';
import { recordDigest } from './digest.js';
import { publish, site } from './site.js';
import type { Query } from './sql.js';
import { STREAMING_SQL, UPDATING } from './streaming-sql.js';

const [BIGINT, STRING, TIME] = ['BIGINT', 'STRING', 'TIMESTAMP(3)'];
const COLUMNS = {
  ...{ kind: STRING, dateTime: TIME, id: BIGINT, extra: STRING },
  ...{ name: STRING, city: STRING, state: STRING },
  ...{ seller: BIGINT, category: BIGINT, expires: TIME },
  ...{ auction: BIGINT, bidder: BIGINT, price: BIGINT },
};
/** One table of all the events and a view of each kind, as Flink has. */
const VIEWS = ['person', 'auction', 'bid'].map(
  (kind) => `${kind} AS (SELECT *, dateTime AS ts FROM events WHERE kind = '${kind}')`,
);

const digestOf = (row: object | undefined): number => (row === undefined ? 0 : recordDigest(row));

export default job(import.meta.url, (flow, params: Params) => {
  const name = params.workload as Query;
  // The text is shared with Flink, so the template is put together here.
  const parts = ['WITH events AS (SELECT * FROM ', `), ${VIEWS.join(', ')} ${STREAMING_SQL[name]}`];
  const events = relation(site(flow, params).events, COLUMNS, { time: 'dateTime' });
  const query = sql(Object.assign(parts, { raw: parts }), events);
  if (!UPDATING.has(name)) return publish(query.toStream(name), params);
  const digested = query.changes(name).map(({ before, after }) => (digestOf(after) - digestOf(before)) | 0);
  digested.to('digests', digests(params));
  return { digested };
});
