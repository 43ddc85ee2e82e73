import { appendFileSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ms } from 'millrace';
import { type PaimonColumns, paimon } from 'millrace/paimon';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, ROOT, run } from '../harness/child.js';
import { expectSameRows } from '../harness/scene.js';
import { seeded, total } from '../runtime/jobs-on-threads/model.js';
import { killWhen, range } from '../runtime/recovery/runs.js';

/** A line of input, and the folder that it is added to. */
type Line<T> = { source: string; record: T };
type Tables = Record<string, object[]>;

interface Example<T> {
  lines: Line<T>[];
  /** The columns that are compared, by table. */
  schemas: Record<string, { columns: PaimonColumns; key: string[]; partitionBy?: string[] }>;
  /** What the tables hold after these records. */
  model(records: T[]): Tables;
}

const DAYS = 3;
/** The workers of each run that is killed, by what then becomes of the job's folder. */
const KILLS = { deleted: [2, 1, 3], kept: [2] };

function grouped<T>(records: T[], nameOf: (record: T) => unknown): T[][] {
  const names = records.map((record) => String(nameOf(record)));
  return [...new Set(names)].map((name) => records.filter((_, i) => names[i] === name));
}

/**
 * Each run commits one slice of the input, and is killed at the first snapshot after it is given the next: often with one
 * table a commit ahead of the other. Returns the tables after a last run, which is stopped.
 */
async function throughKills<T>(job: string, { lines, schemas, model }: Example<T>, folder: keyof typeof KILLS) {
  const root = folderWith();
  const slice = Math.ceil(lines.length / (2 * KILLS[folder].length + 1));
  const params = job.startsWith('n-day') ? ['--param', `days=${DAYS}`] : [];
  const flags = ['--dir', 'state', '--checkpoint', '50ms', ...params, '--json'];
  const launch = (workers: number) =>
    run(root, join(ROOT, 'examples/paimon', job), '--workers', `${workers}`, ...flags);
  let fed = 0;

  function feed(): void {
    for (const { source, record } of lines.slice(fed, fed + slice)) {
      mkdirSync(join(root, source), { recursive: true });
      appendFileSync(join(root, source, 'a.jsonl'), `${JSON.stringify(record)}\n`);
    }
    fed += slice;
  }

  function snapshots(): number {
    const folders = Object.keys(schemas).map((name) => join(root, 'warehouse', name, 'snapshot'));
    return folders.flatMap((path) => readdirSync(path)).filter((name) => /^snapshot-\d+$/.test(name)).length;
  }

  async function tablesAsModelled(): Promise<Tables> {
    const tables: Tables = {};
    for (const [name, expected] of Object.entries(model(lines.slice(0, fed).map(({ record }) => record)))) {
      const rows: object[] = [];
      for await (const row of paimon(join(root, 'warehouse', name), schemas[name]!).read()) {
        rows.push('totals' in row ? { ...row, totals: JSON.parse(row.totals as string) } : row);
      }
      expectSameRows(rows, expected);
      tables[name] = rows;
    }
    return tables;
  }

  async function catchUp(workers: number) {
    feed();
    const child = launch(workers);
    const failure = child.ended.then(({ stderr }) => Promise.reject(new Error(stderr)));
    await Promise.race([failure, vi.waitFor(tablesAsModelled, { timeout: 30_000, interval: 300 })]);
    return child;
  }

  for (const workers of KILLS[folder]) {
    const child = await catchUp(workers);
    const before = snapshots();
    feed();
    await killWhen(child, () => snapshots() > before);
    expect(child.process.signalCode).toBe('SIGKILL');
    if (folder === 'deleted') rmSync(join(root, 'state'), { recursive: true });
  }
  const last = await catchUp(1);
  last.process.kill('SIGINT');
  const summary = JSON.parse((await last.ended).stderr);
  expect(summary).toMatchObject({ state: 'stopped', restarts: 0, rejects: [], warnings: [] });
  // It went on from where the tables stood, and did not build them anew.
  if (folder === 'deleted') expect(summary.recordsIn).toBeLessThanOrEqual(2 * slice);
  return tablesAsModelled();
}

describe('the last order', () => {
  type Event = { buyer: string; seller: string; order: string; paidAt?: number; refundedAt?: number };

  const day = (n: number): number => Date.parse('2025-01-01T00:00:00Z') + n * ms('1d');
  const ANN = { buyer: 'ann', seller: 'bakery' };
  const random = seeded(7);
  const others = range(400).flatMap((n): Event[] => {
    const key = { buyer: `buyer ${random(40)}`, seller: `seller ${random(3)}`, order: `order ${n}` };
    const paid = { ...key, paidAt: day(random(300)) };
    return random(2) === 0 ? [paid] : [paid, { ...key, refundedAt: paid.paidAt + ms('20d') }];
  });
  const events: Event[] = [
    { ...ANN, order: 'first', paidAt: day(1) },
    { ...ANN, order: 'second', paidAt: day(2) },
    { ...ANN, order: 'third', refundedAt: day(4) },
    ...others
      .map((event) => ({ event, place: random(1e6) }))
      .sort((a, b) => a.place - b.place)
      .map(({ event }) => event),
    { ...ANN, order: 'third', paidAt: day(3) },
    { ...ANN, order: 'second', refundedAt: day(370) },
  ];
  const pair = { buyer: 'string', seller: 'string' } as const;

  const example: Example<Event> = {
    lines: events.map((record) => ({ source: 'paidAt' in record ? 'paid' : 'refunds', record })),
    schemas: {
      orders: {
        columns: { ...pair, order: 'string', paidAt: 'time?', refundedAt: 'time?' },
        key: ['buyer', 'seller', 'order'],
      },
      'last-order': { columns: { ...pair, lastPaidAt: 'time?' }, key: ['buyer', 'seller'] },
    },
    model(records) {
      const orders = grouped(records, ({ order }) => order).map((own) =>
        Object.assign({ paidAt: null, refundedAt: null }, ...own),
      );
      const lastOrders = grouped(orders, ({ buyer, seller }) => [buyer, seller]).map((own) => {
        const times = own.filter(({ paidAt, refundedAt }) => paidAt && !refundedAt).map(({ paidAt }) => paidAt);
        return {
          buyer: own[0].buyer,
          seller: own[0].seller,
          lastPaidAt: times.length === 0 ? null : Math.max(...times),
        };
      });
      return { orders, 'last-order': lastOrders };
    },
  };

  test.each([
    ['last-order-kept.ts', 'deleted'],
    ['last-order-sink.ts', 'kept'],
  ] as const)('%s equals a plain loop through kills and rescales, with its folder %s', async (job, folder) => {
    const tables = await throughKills(job, example, folder);
    // One refund came in the first run and its order in the last, and the other the other way round.
    expect(tables['last-order']).toContainEqual({ ...ANN, lastPaidAt: day(1) });
  });
});

describe('GMV over N days', () => {
  type Event = { buyer: string; at: number; category?: string; cents?: number };

  const SHANGHAI_MS = ms('8h');
  const dayOf = (at: number): number => Math.floor((at + SHANGHAI_MS) / ms('1d'));
  const dateOf = (at: number): string => new Date(at + SHANGHAI_MS).toISOString().slice(0, 10).replaceAll('-', '');
  const midnight = dayOf(Date.now()) * ms('1d') - SHANGHAI_MS;
  const noon = (daysAgo: number): number => midnight - daysAgo * ms('1d') + ms('12h') + 1;
  const ANSWERS = [
    { buyer: 'ann', asOf: noon(0), totals: { tea: { orders: 1, cents: 70 } } },
    { buyer: 'browser', asOf: noon(1), totals: {} },
  ];

  /** Up to the end of today, since partitions expire by the clock. Some fall on midnight. */
  function eventsSince(daysAgo: number): Event[] {
    const random = seeded(11);
    return [
      { buyer: 'gone', category: 'tea', cents: 30, at: noon(daysAgo) },
      { buyer: 'ann', category: 'books', cents: 500, at: noon(DAYS) },
      { buyer: 'ann', category: 'tea', cents: 70, at: noon(DAYS - 1) },
      { buyer: 'ann', at: noon(0) },
      { buyer: 'browser', at: noon(1) },
      ...range((daysAgo + 1) * 72).map((n) => ({
        buyer: `buyer ${random(20)}`,
        at: midnight - daysAgo * ms('1d') + n * ms('20m'),
        ...(n % 3 !== 0 && { category: `category ${random(3)}`, cents: 1 + random(1000) }),
      })),
    ].sort((a, b) => a.at - b.at);
  }

  const lineOf = (record: Event) => ({ source: 'cents' in record ? 'orders' : 'visits', record });
  const latest = (records: Event[]): number => Math.max(...records.map(({ at }) => at));
  const rowsOf = (records: Event[]) => grouped(records, ({ buyer, category, at }) => [buyer, category, dayOf(at)]);
  const schemas: Example<Event>['schemas'] = {
    daily: {
      columns: { buyer: 'string', category: 'string', day: 'string', orders: 'int', cents: 'int' },
      key: ['buyer', 'category', 'day'],
    },
    gmv: { columns: { buyer: 'string', asOf: 'time?', totals: 'string' }, key: ['buyer'] },
  };

  function sums(records: Event[]) {
    const amounts = records.flatMap(({ cents }) => cents ?? []);
    return { orders: amounts.length, cents: total(amounts) };
  }

  function tablesOf(records: Event[]): Tables {
    const daily = rowsOf(records).map((own) => {
      const { buyer, category = '', at } = own[0]!;
      return { buyer, category, day: dateOf(at), ...sums(own) };
    });
    const gmv = grouped(records, ({ buyer }) => buyer).map((own) => {
      const asOf = latest(own);
      const recent = own.filter(({ category, at }) => category && dayOf(at) > dayOf(asOf) - DAYS);
      const totals = grouped(recent, ({ category }) => category).map((some) => [some[0]!.category, sums(some)]);
      return { buyer: own[0]!.buyer, asOf, totals: Object.fromEntries(totals) };
    });
    return { daily, gmv };
  }

  test('n-day-gmv-kept.ts equals a plain loop through kills and rescales, with its folder deleted', async () => {
    const model = (records: Event[]): Tables => {
      const watermark = Math.min(...grouped(records, (record) => lineOf(record).source).map(latest)) - ms('10s');
      return tablesOf(rowsOf(records).flatMap((own) => (latest(own) + ms(`${DAYS + 1}d`) < watermark ? [] : own)));
    };
    const tables = await throughKills(
      'n-day-gmv-kept.ts',
      { lines: eventsSince(8).map(lineOf), schemas, model },
      'deleted',
    );
    expect(tables.gmv).toEqual(expect.arrayContaining(ANSWERS));
    expect(tables.gmv).not.toContainEqual(expect.objectContaining({ buyer: 'gone' }));
  });

  test('n-day-gmv-sink.ts equals a plain loop through kills and rescales, and drops an old partition', async () => {
    // In this zone, the partition of `DAYS` days ago has at least eight hours left.
    vi.stubEnv('TZ', 'UTC');
    onTestFinished(() => void vi.unstubAllEnvs());
    const events = eventsSince(DAYS);
    const lines = [{ buyer: events[0]!.buyer, category: 'tea', cents: 9, at: noon(30) }, ...events].map(lineOf);
    // Partitions are checked at each start and then hourly, so the old one may outlast the run that writes it.
    const model = (records: Event[]): Tables => {
      const tables = tablesOf(records.slice(1));
      return records.length < lines.length ? { gmv: tables.gmv! } : tables;
    };
    const daily = { ...schemas.daily!, partitionBy: ['day'] };
    const tables = await throughKills('n-day-gmv-sink.ts', { lines, schemas: { ...schemas, daily }, model }, 'kept');
    expect(tables.gmv).toEqual(expect.arrayContaining(ANSWERS));
    expect(tables.daily).not.toContainEqual(expect.objectContaining({ day: dateOf(noon(30)) }));
  });
});
