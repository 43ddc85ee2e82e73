import { readdirSync } from 'node:fs';
import { type App, type Flow, job, start } from 'millrace';
import { expect, test } from 'vitest';
import { Child, folderWith, rows } from '../harness/child.js';
import { range } from '../runtime/recovery/runs.js';
import relay from './jobs/relay.js';
import stock from './jobs/stock.js';
import { all, Host, idsOf, jobFile, pushed, recordsOf, relayHost } from './support.js';

test('however a job with ports ends, it leaves no thread, file, listener or folder, and prints nothing', async () => {
  const temporary = folderWith();
  const host = new Child(folderWith(), [process.execPath, jobFile('tidy-host.js')], { TMPDIR: temporary });
  const { code, stdout, stderr } = await host.ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const outcomes = rows<{ left: { descriptors: number } }>(stdout);
  // Node opens some descriptors for good on first use, so the first run sets the baseline.
  const left = { threads: 0, descriptors: outcomes[0]!.left.descriptors, listeners: 0, folders: 0 };
  expect(outcomes).toEqual([
    ...['drained', 'read after the stop', 'disposed', 'failed', 'cut off'].map((ending) => ({ ending, left })),
    { ending: 'never read', left: { ...left, listeners: 1, folders: 1 } },
  ]);
  expect(readdirSync(temporary).filter((name) => name.startsWith('millrace-'))).toEqual([]);
});

test('jobs in one process, the same one twice among them, keep apart, and `await using` stops one', async () => {
  const [first, other] = await Promise.all([relayHost().start(), new Host(stock).start()]);
  let disposed: App;
  {
    await using second = await start(relay, { workers: 1, params: { root: '.' } });
    disposed = second;
    const [few, many] = await Promise.all([
      first.ports.input.push(pushed(0, 2)),
      second.ports.input.push(pushed(9, 5)),
    ]);
    expect(await first.ports.totals.get({ key: 0 }, { after: few })).toEqual({ key: 0, records: 2 });
    expect(await second.ports.totals.get({ key: 0 }, { after: many })).toEqual({ key: 0, records: 5 });
    await expect(other.ports.stock.scan({}, { after: few })[Symbol.asyncIterator]().next()).rejects.toThrow('`after`');
  }
  expect(disposed.status()).toMatchObject({ state: 'stopped', recordsOut: 5 });

  const item = { region: 'north', shop: 1, item: 1 };
  expect(await other.ports.stock.get(item, { after: await other.ports.items.push(item) })).toEqual(item);
  await first.ports.input.push(pushed(2, 1));
  await first.stop();
  expect(idsOf(recordsOf(await all(first.ports.output)))).toEqual(range(3));
});

test.each([
  ['an input', (flow: Flow) => ({ out: flow.input('in').output('out') }), /push to this input.*step: in/s],
  [
    'an output',
    (flow: Flow) => {
      const input = flow.input('in');
      input.output('out');
      return { input };
    },
    /read this output.*step: out/s,
  ],
])('%s that the job does not return is refused when it is built', async (_, build, message) => {
  await expect(start(job<unknown>(relay.url, build))).rejects.toThrow(message);
});
