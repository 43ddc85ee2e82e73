/** Reads the files of sales in `root`. Without `setsAside`, a malformed row ends it. */
import { join } from 'node:path';
import { count, csv, job, type Sink, tumbling } from 'millrace';

export const nowhere: Sink<unknown> = { guarantee: 'at-least-once', open: () => ({ write() {} }) };

export default job(import.meta.url, (flow, { root, setsAside }: { root: string; setsAside?: boolean }) => {
  const files = csv(join(root, '*.csv'), { shop: 'string', till: 'int', at: 'int' }, { follow: true });
  const sales = flow.from('sales', files, { time: 'at' });
  sales.keyBy('shop').window(tumbling('1m')).aggregate('windows', { sales: count() }).to('minutes', nowhere);
  sales.keyBy('shop', 'till').aggregate('totals', { sales: count() });
  if (setsAside) flow.rejects.to('set-aside', nowhere);
});
