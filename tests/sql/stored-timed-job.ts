/**
 * The job that wrote `checkpoint/releases/stored/version-3-sql-timed`: a savepoint on two workers, with `BEFORE` pushed
 * and none of its output read.
 */
import { job } from 'millrace';
import { relation, sql } from 'millrace/sql';

type Event = { id: number; user: string; cause: number; at: number };

const event = (id: number, user: string, cause: number): Event => ({ id, user, cause, at: id * 1000 });
export const BEFORE = [event(1, 'ada', 0), event(2, 'bob', 0), event(3, 'ada', 0)];
export const AFTER = [event(4, 'ada', 2), event(5, 'bob', 3)];

export default job(import.meta.url, (flow) => {
  const events = flow.input<Event>('events', { time: 'at' });
  const columns = { id: 'INT', user: 'STRING', cause: 'INT', at: 'TIMESTAMP(3)' };
  const all = relation(events, columns, { time: 'at' });
  const versions = relation(events, columns, { time: 'at', key: ['id'] });
  const queries = {
    window: sql`
      SELECT user, COUNT(*), COUNT(DISTINCT cause) FROM TUMBLE(TABLE ${all}, DESCRIPTOR(at), INTERVAL '1' MINUTE)
      GROUP BY user, window_start, window_end`,
    session: sql`
      SELECT user, SUM(id) FROM SESSION(TABLE ${all} PARTITION BY user, DESCRIPTOR(at), INTERVAL '10' SECOND)
      GROUP BY user, window_start, window_end`,
    interval: sql`
      SELECT a.id, b.id FROM ${all} a JOIN ${all} b
      ON a.user = b.user AND b.at BETWEEN a.at + INTERVAL '1' SECOND AND a.at + INTERVAL '10' SECOND`,
    temporal: sql`SELECT a.id, b.user FROM ${all} a JOIN ${versions} FOR SYSTEM_TIME AS OF a.at AS b ON a.cause = b.id`,
    first: sql`SELECT id FROM ${all} QUALIFY ROW_NUMBER() OVER (PARTITION BY user ORDER BY at) = 1`,
    distinct: sql`SELECT DISTINCT user FROM ${all}`,
    match: sql`
      SELECT * FROM ${all} MATCH_RECOGNIZE (
        PARTITION BY user ORDER BY at MEASURES A.id AS a, C.id AS c PATTERN (A B C) DEFINE C AS C.id > A.id)`,
  };
  const lines = Object.entries(queries)
    .map(([id, query]) => query.toStream(id).map((row) => `${id} ${Object.values(row).join(' ')}`))
    .reduce((a, b) => a.union(b));
  return { events, lines: lines.output('lines') };
});
