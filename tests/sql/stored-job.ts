/** The job that wrote `checkpoint/releases/stored/version-3-sql`: a savepoint on two workers, with `BEFORE` pushed. */
import { job } from 'millrace';
import { relation, sql } from 'millrace/sql';

type Event = { id: number; user: string | null; n: number; m: number; at: number };

export interface Params {
  /** These change a condition, an aggregate, and what a join stores. */
  readonly least?: number;
  readonly sumsOther?: boolean;
  readonly joinsOther?: boolean;
  /** This adds an aggregate. */
  readonly counts?: boolean;
  /** This adds a query of the job's table. */
  readonly readsTable?: boolean;
}

const event = (id: number, user: string | null, n: number): Event => ({ id, user, n, m: 0, at: id * 1000 });
export const BEFORE = [event(1, 'ada', 5), event(2, null, 3), event(3, 'ada', 1)];
export const AFTER = [event(4, 'ada', 2), event(5, null, 9), event(6, 'bob', 1)];

export default job(import.meta.url, (flow, { least = 0, sumsOther, joinsOther, readsTable, counts }: Params) => {
  const events = flow.input<Event>('events', { time: 'at' });
  const all = relation(events, { id: 'INT', user: 'STRING', n: 'INT', m: 'INT', at: 'TIMESTAMP(3)' }, { time: 'at' });
  const totals = sumsOther
    ? sql`SELECT user, SUM(m) AS total FROM ${all} GROUP BY user`
    : sql`SELECT user, SUM(n) AS total FROM ${all} WHERE n >= ${least} GROUP BY user`;
  const latest = relation(events.keyBy('m').latest('latest'), { m: 'INT', n: 'INT' });
  const queries = {
    ...(readsTable && { table: sql`SELECT SUM(n) FROM ${latest}` }),
    top: sql`SELECT user, total FROM ${totals} ORDER BY total DESC LIMIT 1`,
    sums: counts
      ? sql`SELECT n, SUM(id), COUNT(*) FROM ${all} GROUP BY n`
      : sql`SELECT n, SUM(id) FROM ${all} GROUP BY n`,
    over: sql`SELECT id, MAX(n) OVER (PARTITION BY user ORDER BY at ROWS 1 PRECEDING) FROM ${all}`,
    join: joinsOther
      ? sql`SELECT a.n, b.id FROM ${all} a LEFT JOIN ${all} b ON a.id = b.n`
      : sql`SELECT a.id, b.id FROM ${all} a LEFT JOIN ${all} b ON a.id = b.n`,
  };
  const text = (row: object | undefined): string => JSON.stringify(row && Object.values(row)) ?? 'none';
  const lines = Object.entries(queries)
    .map(([id, query]) => query.changes(id).map(({ before, after }) => `${id} ${text(before)} to ${text(after)}`))
    .reduce((a, b) => a.union(b));
  return { events, lines: lines.output('lines') };
});
