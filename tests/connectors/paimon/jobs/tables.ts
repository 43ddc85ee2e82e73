/** The ways in which a job uses Paimon tables. */
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { count, type Duration, type Flow, job, max, sum, tumbling } from 'millrace';
import { paimon } from 'millrace/paimon';
import { capture, feed } from '../../../harness/feed.js';

export interface Sale {
  day: string;
  buyer: string;
  cents: number;
  at?: number;
}

export interface Params {
  root: string;
  use: keyof typeof USES;
  options?: Record<string, string | number | boolean>;
  commitEvery?: Duration;
  follow?: boolean;
  /** With this, `read` gives only the first read of each split, and then waits until the job is stopped. */
  isHeld?: boolean;
  /** Of `keep`. */
  extra?:
    | 'window'
    | 'second table'
    | 'unkept'
    | 'ttl'
    | 'whole sales'
    | 'migrated'
    | 'another field'
    | 'lookup by number';
}

export const sales = (root: string, options = {}) =>
  paimon(join(root, 'sales'), {
    columns: { day: 'string', buyer: 'string', cents: 'int' },
    key: ['day', 'buyer'],
    partitionBy: ['day'],
    options: { 'merge-engine': 'aggregation', 'fields.cents.aggregate-function': 'sum', ...options },
  });

export const totals = (root: string, name = 'totals') =>
  paimon(join(root, name), {
    columns: { buyer: 'string', sales: 'int', cents: 'int', most: 'int', _written: 'time?' },
    key: ['buyer'],
    options: { bucket: 3 },
  });

const USES = {
  write(flow: Flow, { root, options, commitEvery }: Params) {
    flow.from('in', feed<Sale>(root)).to('sales', sales(root, options).sink({ commitEvery }));
    capture(flow.rejects, root, 'rejects');
  },

  read(flow: Flow, { root, options, follow, isHeld }: Params) {
    const table = sales(root, options);
    const source = follow ? table.source({ follow }) : table.source();
    const slow: typeof source = {
      splits: (context, known) => source.splits(context, known),
      async *read(split, from, context) {
        for await (const read of source.read(split, from, context)) {
          yield await setTimeout(30, read);
          if (isHeld) await setTimeout(3_600_000, undefined, { signal: context.signal });
        }
      },
    };
    capture(flow.from<unknown>('sales', slow as never), root, 'out');
  },

  lookUp(flow: Flow, { root, options }: Params) {
    const asked = flow.from('in', feed<{ buyer: string; ask: number; snapshot: number }>(root));
    const answers = asked
      .keyBy('buyer')
      .lookup('history', sales(root, options), ({ buyer, ask }, rows) => ({ ask, buyer, rows: [...rows] }), {
        after: 'snapshot',
      });
    capture(answers, root, 'out');
    capture(flow.rejects, root, 'rejects');
  },

  keep(flow: Flow, { root, extra }: Params) {
    const keyed = flow.from('in', feed<Sale>(root), { time: ({ at }) => at ?? 0 }).keyBy('buyer');
    const columns = {
      sales: count(),
      cents: sum<Sale>('cents'),
      most: max<Sale>(extra === 'another field' ? ('at' as 'cents') : 'cents'),
    };
    const keptIn = extra === 'unkept' ? undefined : totals(root);
    const table = keyed.aggregate('totals', columns, { keptIn, ttl: extra === 'ttl' ? '10s' : undefined });
    capture(table.changes(), root, 'out');
    if (extra === 'second table') keyed.aggregate('twin', columns, { keptIn: totals(root, 'twin') });
    if (extra === 'whole sales') keyed.latest('last', { keptIn: totals(root, 'last') });
    if (extra === 'lookup by number') {
      const asks = flow
        .from('asks', feed<Sale>(join(root, 'asks')))
        .map(({ buyer }) => ({ buyer: Number(buyer) as never }));
      capture(
        asks.keyBy('buyer').lookup('found', table, (_, rows) => [...rows]),
        root,
        'found rows',
      );
    }
    if (extra === 'migrated') {
      const migrate = (row: unknown) => ({ ...(row as object), sales: 7, cents: 70 });
      keyed.latest('last', { keptIn: totals(root, 'last'), version: 1, migrate });
    }
    if (extra === 'window') capture(keyed.window(tumbling('1m')).aggregate('minutes', columns), root, 'closed minutes');
  },
};

export default job(import.meta.url, (flow, params: Params) => USES[params.use](flow, params));
