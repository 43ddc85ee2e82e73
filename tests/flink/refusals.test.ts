/** What `submit` refuses before it sends anything. Flink is a stand-in that only answers for its version and slots. */
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { csv, type Flow, files, job } from 'millrace';
import { duckdb } from 'millrace/duckdb';
import { attach, submit } from 'millrace/flink';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { folderWith } from '../harness/child.js';

const orders = (flow: Flow, path = 'orders.csv') => flow.from('orders', csv(path, { shop: 'string' }));
const plain = (flow: Flow) => orders(flow).to('out', files('out'));

function refusalOf(build: (flow: Flow) => unknown, options: object = {}): Promise<string> {
  const folder = folderWith({ 'job.js': '', 'flink/lib/flink-dist-2.2.0.jar': '' });
  vi.stubEnv('XDG_CACHE_HOME', join(folder, 'cache'));
  const usual = {
    flink: 'http://127.0.0.1:1',
    flinkHome: join(folder, 'flink'),
    workers: 2,
    dir: join(folder, 'state'),
  };
  return submit(job(join(folder, 'job.js'), build), { ...usual, ...options }).then(String, ({ message }) => message);
}

/** A `javac` that compiles nothing, and says that it has. */
function withIdleJdk(): void {
  const home = folderWith();
  mkdirSync(join(home, 'bin'));
  writeFileSync(join(home, 'bin/javac'), '#!/bin/sh\n', { mode: 0o755 });
  vi.stubEnv('JAVA_HOME', home);
}

async function flinkThatSays(overview: object): Promise<string> {
  const server = createServer((_, response) => response.end(JSON.stringify(overview)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

afterEach(() => void vi.unstubAllEnvs());

test.each([
  [
    "The port 'clicks' is an input",
    (flow: Flow) => {
      const clicks = flow.input('pushed');
      clicks.to('out', files('out'));
      return { clicks };
    },
  ],
  ["The port 'results' is an output", (flow: Flow) => ({ results: orders(flow).output('out') })],
  ["The port 'shops' is a table", (flow: Flow) => ({ shops: orders(flow).keyBy('shop').latest('latest') })],
  [/DuckDB file.*step: db/s, (flow: Flow) => orders(flow).to('db', duckdb({ path: 'a.duckdb', table: 't' }))],
  [/'-' can be read only once.*step: orders/s, (flow: Flow) => orders(flow, '-').to('out', files('out'))],
])('a job is refused with: %s', async (message, build) => {
  expect(await refusalOf(build)).toMatch(message);
});

test.each([
  [{ dir: undefined }, 'needs a checkpoint `storage`'],
  [{ checkpoint: { storage: {} } }, 'A `storage` that is an object'],
  [{ stateStore: {} }, 'A `stateStore` of your own'],
  [{ workers: undefined }, '`workers` is undefined'],
  [{ workers: 257 }, 'from 1 to 256'],
  [{ workersPerSlot: 0 }, '`workersPerSlot` is 0'],
  [{ slots: 2 }, "submit has no option 'slots'"],
  [{ flink: 'http://me:hunter2@127.0.0.1:1' }, 'with no user, password or query'],
  [{ env: ['NO_SUCH_TOKEN=hunter2'] }, "`env` names 'NO_SUCH_TOKEN', which is not set"],
  [{ flinkHome: '/no/such/flink' }, 'has no flink-dist jar'],
])('the options %j are refused', async (options, message) => {
  const refusal = await refusalOf(plain, options);
  expect(refusal).toContain(message);
  expect(refusal).not.toContain('hunter2');
});

test('a missing JDK is named', async () => {
  vi.stubEnv('JAVA_HOME', folderWith());
  expect(await refusalOf(plain)).toMatch(/javac is needed to compile the bridge.*Install a JDK/);
});

test('a Flink of another version is refused, here or on the cluster', async () => {
  withIdleJdk();
  const flinkHome = folderWith({ 'lib/flink-dist-1.20.1.jar': '' });
  expect(await refusalOf(plain, { flinkHome })).toMatch(/is Flink 1\.20\.1.*only with Flink 2\.2/);
  const flink = await flinkThatSays({ 'flink-version': '2.21.0' });
  expect(await refusalOf(plain, { flink })).toContain(`${flink} is Flink 2.21.0`);
  expect(await refusalOf(plain, { flink: await flinkThatSays({}) })).toContain("is not Flink's REST API");
});

test('a storage with no submitted job cannot be attached to', async () => {
  await expect(attach(folderWith())).rejects.toThrow('No job has been submitted');
});
