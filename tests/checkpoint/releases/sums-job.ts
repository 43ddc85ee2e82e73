/** What version 3 added to the manifest and to the steps' tables. Its savepoint was taken after `BEFORE`. */
import { job, type Source, sum, tumbling } from 'millrace';
import { capture, feed } from '../../harness/feed.js';

export interface Params {
  field?: 'amount' | 'at';
  factor?: number;
}

type Row = { id: number; account: string; amount: number; at: number };

const row = (id: number, amount: number, at: number): Row => ({ id, account: 'a', amount, at });

export const BEFORE = [row(1, 5.25, 0), row(2, 1e18, 20), row(3, 0, 40)];
export const AFTER = [row(3, 1, 39), row(2, 100, 2000)];

function caughtUp(source: Source<Row, number>): Source<Row, number> {
  return {
    splits: source.splits,
    async *read(...args) {
      for await (const read of source.read(...args)) yield { ...read, pending: 0 };
    },
  };
}

export default job(import.meta.url, (flow, { root, field = 'amount', factor = 1 }: Params & { root: string }) => {
  const rows = flow.from('rows', caughtUp(feed(root)), { time: 'at', disorder: '5ms', bootstrap: true });
  const latest = rows.keyBy('id').latest('latest', { order: 'event' });
  const groups = latest.groupBy('account').aggregate('groups', { total: sum(({ amount }) => amount * factor) });
  const counts = rows
    .window(tumbling('1s'), { early: '10ms' })
    .process('counts', (records) => [{ amount: [...records].length, at: 0 }]);
  capture(
    counts.window(tumbling('1s')).aggregate('total', { records: sum(field) }, ({ records }) => [records]),
    root,
    'out',
  );
  return { groups };
});
