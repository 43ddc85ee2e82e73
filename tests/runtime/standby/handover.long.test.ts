/** `MILLRACE_HANDOVERS` lengthens it. */
import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, rows, run } from '../../harness/child.js';

const HANDOVERS = Number(process.env.MILLRACE_HANDOVERS ?? 10);
const POLL = { pollMs: 50 };
const SHOPS = 101;
const WINDOW_MS = 1000;
/** Orders are a millisecond apart in event time. */
const orderOf = (id: number) => ({ id, shop: (id * 7) % SHOPS, cents: (id * 31) % 997, at: 1e12 + id });

const JOB = `
import { count, files, job, jsonl, sum, tumbling, valueState } from 'millrace';
export default job(import.meta.url, (flow) => {
  const byShop = flow.from('orders', jsonl('orders.jsonl', { follow: true }), { time: 'at' }).keyBy('shop');
  byShop
    .process('totals', {
      state: { total: valueState() },
      onRecord({ id, cents }, { state }, emit) {
        state.total.set((state.total.get() ?? 0) + cents);
        emit({ id, total: state.total.get(), pid: process.pid });
      },
    })
    .to('to-totals', files('totals'));
  byShop.window(tumbling('1s')).aggregate('seconds', { n: count(), cents: sum('cents') }).to('to-seconds', files('seconds'));
});
`;

/** Reads each committed file once. */
function reader<Row>(folder: string): () => Row[] {
  const [seen, all] = [new Set<string>(), [] as Row[]];
  return () => {
    for (const name of existsSync(folder) ? readdirSync(folder) : []) {
      if (!name.endsWith('.jsonl') || seen.has(name)) continue;
      seen.add(name);
      for (const row of rows<Row>(readFileSync(join(folder, name), 'utf8'))) all.push(row);
    }
    return all;
  };
}

test(`two processes hand one folder over ${HANDOVERS} times under load, and the output is exact`, {
  timeout: HANDOVERS * 30_000,
}, async () => {
  const folder = folderWith({ 'job.ts': JOB, 'orders.jsonl': '' });
  const totals = reader<{ id: number; total: number; pid: number }>(join(folder, 'totals'));
  const seconds = reader<{ shop: number; start: number; n: number; cents: number }>(join(folder, 'seconds'));
  let written = 0;
  const write = (count: number) => {
    const text = Array.from({ length: count }, () => `${JSON.stringify(orderOf(written++))}\n`).join('');
    appendFileSync(join(folder, 'orders.jsonl'), text);
  };
  const load = setInterval(() => write(100), 20);
  onTestFinished(() => clearInterval(load));
  const launch = (leg: number) =>
    run(
      folder,
      'job.ts',
      '--dir',
      'state',
      '--standby',
      '--checkpoint',
      '50ms',
      '--workers',
      leg % 3 === 1 ? '2' : '1',
    );

  let active = launch(0);
  await active.until(() => totals().length > 0, POLL);
  for (let leg = 1; leg <= HANDOVERS; leg++) {
    const next = launch(leg);
    await next.printed('stderr', 'Standing by');
    // The old process is at work beside its standby, up to the signal.
    const before = totals().length;
    await active.until(() => totals().findLastIndex(({ pid }) => pid === active.process.pid) >= before, POLL);
    expect(next.stderr).not.toContain('Took over');
    if (leg % 2 === 0) await active.crash();
    else expect(await active.kill('SIGTERM')).toMatchObject({ code: 0 });
    await next.printed('stderr', 'Took over');
    active = next;
  }
  clearInterval(load);
  // The input ends two records into a window, which closes all those before it.
  write(WINDOW_MS - (written % WINDOW_MS) + 2);
  await active.until(() => totals().length >= written, POLL);
  expect(await active.kill('SIGTERM')).toMatchObject({ code: 0 });

  const [running, windows] = [new Map<number, number>(), new Map<string, { n: number; cents: number }>()];
  const found = totals().toSorted((a, b) => a.id - b.id);
  expect(found.length).toBe(written);
  for (let id = 0; id < written; id++) {
    const { shop, cents, at } = orderOf(id);
    running.set(shop, (running.get(shop) ?? 0) + cents);
    const total = running.get(shop);
    if (found[id]!.id !== id || found[id]!.total !== total) expect(found[id]).toMatchObject({ id, total });
    const key = `${at - (at % WINDOW_MS)} ${shop}`;
    const window = windows.get(key) ?? { n: 0, cents: 0 };
    if (id < written - 2) windows.set(key, { n: window.n + 1, cents: window.cents + cents });
  }
  expect(
    seconds()
      .map(({ start, shop, n, cents }) => `${start} ${shop} ${n} ${cents}`)
      .sort(),
  ).toEqual([...windows].map(([key, { n, cents }]) => `${key} ${n} ${cents}`).sort());
  expect(new Set(found.map(({ pid }) => pid)).size).toBe(HANDOVERS + 1);
});
