import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { attach } from 'millrace/flink';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import type { TestProject } from 'vitest/node';
import { environmentOf } from '../../connectors/services/s3/prefix.js';
import startSeaweed, { type S3Service } from '../../connectors/services/s3/seaweedfs.js';
import { Child, folderWith, MAIN, rows } from '../../harness/child.js';
import { FLINK_HOME, TASK_MANAGERS } from '../../harness/flink-cluster.js';
import { blocksIn, faultsOf } from '../../project/samples.js';
import { BRIDGE_ADDRESS } from './network.js';
import { eventually, useRig } from './rig.js';
import { millrace, summaryIn } from './shop-site.js';

const ORDERS = 30_000;
const rig = useRig(ORDERS);

let s3Service: S3Service;
let seaweed: Promise<() => Promise<void>>;
beforeAll(() => {
  // It takes long to start, so the other tests run meanwhile.
  const provide = (_: string, service: S3Service) => {
    s3Service = service;
  };
  seaweed = startSeaweed({ provide } as unknown as TestProject);
  seaweed.catch(() => {});
});
afterAll(async () => (await seaweed)?.());

const total = (metrics: string, name: string): number =>
  [...metrics.matchAll(new RegExp(`^millrace_\\w*${name}\\{.* (\\S+)$`, 'gm'))].reduce(
    (sum, [, n]) => sum + Number(n),
    0,
  );

test('a job with windows, a join, timers, tables, spilled state, files and Paimon equals its embedded run', async () => {
  const { site } = rig;
  const { stderr } = await site.start('submit', 'whole', [...rig.flags(3, 2), '--memory', '3MB']).succeeded();
  const summary = summaryIn(stderr);
  expect(summary).toMatchObject({ state: 'finished', rejects: [], error: null, restarts: 0 });
  expect(summary.recordsIn).toBe(ORDERS * 1.5 + 50);
  await site.expectExact('whole');
  const job = await attach(join(site.folder, 'whole/state'));
  expect(total(job.metrics(), 'cache_misses_total')).toBeGreaterThan(1000);
  const kept = readdirSync(join(site.folder, 'whole/state/checkpoints'));
  expect(kept.filter((name) => name.endsWith('.manifest'))).toHaveLength(1);
});

test('a job moves from one machine to the cluster, is watched there, and moves back by its folder', async () => {
  const { site, cluster } = rig;
  const dir = join(site.folder, 'moved/state');
  const command = (...args: string[]) => millrace(site.folder, args);
  const statusNow = async () => JSON.parse((await command('status', dir, '--json').ended).stdout || '{}');

  site.allow(0.3);
  const embedded = site.start('run', 'moved', ['--workers', '1']);
  await eventually('the embedded job has read', async () => (await statusNow()).recordsOut > 5000);
  const refused = await site.start('submit', 'moved', rig.flags(2)).ended;
  expect(refused.stderr).toContain('Another job is running');
  expect((await embedded.kill('SIGINT')).code).toBe(0);

  site.allow(0.6);
  const { stdout } = await site.start('submit', 'moved', [...rig.flags(4, 2), '--detach']).succeeded();
  const job = await attach(dir);
  expect(job.id).toBe(JSON.parse(stdout).id);
  expect(job.status().resumedFrom).toBeGreaterThan(0);
  expect(TASK_MANAGERS.map((number) => cluster.nodesOf(number).length)).toEqual([1, 1]);
  for (const second of [site.start('submit', 'moved', rig.flags(2)), site.start('run', 'moved', [])]) {
    expect((await second.ended).stderr).toContain('Another job is running');
  }
  const users = () => job.status().steps.find(({ id }) => id === 'users')!;
  await eventually('all workers have worked', () => users().partitions.every(({ recordsIn }) => recordsIn > 1000));
  expect(await statusNow()).toMatchObject({ state: 'running', healthy: true });

  const dashboard = command('dashboard', dir, '--ui-port', '0');
  await dashboard.printed('stderr', '/\n');
  const page = async (path: string) => (await fetch(/http\S+/.exec(dashboard.stderr)![0] + path)).text();
  expect(total(await page('metrics'), 'records_in_total')).toBeGreaterThan(0);
  expect(JSON.parse(await page('api/status')).name).toBe('shop.ts');
  expect(JSON.parse(await page('api/state/rows?step=shops&limit=5')).rows).toHaveLength(5);

  await command('savepoint', dir, 'moved/savepoint').succeeded();
  expect((await command('stop', dir).succeeded()).stderr).toContain('The job has stopped.');
  await Promise.all([job.done, dashboard.succeeded()]);
  expect((await command('status', dir).ended).stderr).toContain('has stopped');
  const state = async (place: string) => (await command('state', place, '--json').succeeded()).stdout;
  expect(await state('moved/savepoint')).toContain('"users"');

  site.allow(Infinity);
  const { stderr } = await site.start('run', 'moved', ['--workers', '2']).succeeded();
  expect(summaryIn(stderr).recordsIn).toBeLessThan(ORDERS);
  await site.expectExact('moved');
});

const COUNTING = `import { count, csv, files, job } from 'millrace';
import { check } from 'checks';

export default job(import.meta.url, (flow, { secret }: { secret: string }) => {
  flow.rejects.map(({ record }) => ({ record })).to('rejects', files('rejects'));
  flow
    .from('lines', csv('in/*.csv', { n: 'int' }))
    .keyBy('n')
    .process('checked', {
      onRecord({ n }, _, emit) {
        console.log('Printing must not break the pipes.');
        if (!check(n)) throw new Error(\`Refused, by \${secret} and \${process.env.SHOP_TOKEN}\`);
        emit({ n });
      },
    })
    .keyBy('n')
    .aggregate('counts', { times: count() })
    .changes()
    .map(({ after }) => after)
    .to('out', files('out'));
});
`;

function countingSite(numbers: string): string {
  return folderWith({
    'job.ts': COUNTING,
    'node_modules/checks/package.json': '{ "main": "index.js" }',
    'node_modules/checks/index.js': 'exports.check = (n) => n !== 13;',
    'in/1.csv': `n\n${numbers}\n`,
  });
}

function outputOf(folder: string, name: string): string[] {
  const texts = readdirSync(join(folder, name)).map((file) => readFileSync(join(folder, name, file), 'utf8'));
  return texts.flatMap((text) => rows(text).map((row) => JSON.stringify(row))).sort();
}

test("a user's error shows its step, record and line, ends the job, and stays out of Flink's pages", async () => {
  const { cluster } = rig;
  const folder = countingSite('12\n13\n14');
  const flags = [...rig.flags(2), '--dir', 'state', '--param', 'secret=sesame', '--env', 'SHOP_TOKEN'];
  const submit = (...more: string[]) =>
    millrace(folder, ['submit', 'job.ts', ...flags, ...more], { SHOP_TOKEN: 'abracadabra' });
  const { code, stderr } = await submit('--restarts', '1').ended;
  expect(code).toBe(1);
  for (const part of ['Refused, by sesame and abracadabra', 'step: checked', 'record: { n: 13 }', '\njob.ts:12:']) {
    expect(stderr).toContain(part);
  }
  const job = await attach(join(folder, 'state'));
  expect(job.status()).toMatchObject({ state: 'failed', restarts: 1 });
  const paths = ['', '/exceptions', '/config', '/jobmanager/config', '/plan', '/execution-result'];
  const pages = await Promise.all(paths.map((path) => cluster.get(`/jobs/${job.id}${path}`)));
  expect(JSON.stringify(pages)).toContain('millrace status');
  expect(JSON.stringify(pages) + cluster.logs).not.toMatch(/sesame|abracadabra/);
  expect(await cluster.get('/jars')).toMatchObject({ files: [] });

  await submit('--on-throw', 'reject').succeeded();
  expect(outputOf(folder, 'out')).toEqual(['{"n":12,"times":1}', '{"n":14,"times":1}']);
  expect(outputOf(folder, 'rejects')).toEqual(['{"record":{"n":13}}']);
});

test('a savepoint of an embedded job starts one on the cluster, whose own savepoint starts an embedded one', async () => {
  const folder = countingSite('1\n2');
  writeFileSync(join(folder, 'job.ts'), COUNTING.replace("{ n: 'int' }", "{ n: 'int' }, { follow: true }"));
  mkdirSync(join(folder, 'out'));
  const legs = [['run'], ['submit', ...rig.flags(2)], ['run']];
  for (const [leg, [command, ...flags]] of legs.entries()) {
    const from = leg === 0 ? [] : ['--from', `savepoint-${leg - 1}`];
    const running = millrace(folder, [command!, 'job.ts', '--dir', `state-${leg}`, ...from, ...flags]);
    await running.until(() => readdirSync(join(folder, 'out')).length > 0 && isCounted(folder, leg + 1), PATIENT);
    await millrace(folder, ['savepoint', `state-${leg}`, `savepoint-${leg}`]).succeeded();
    expect(await running.kill('SIGINT')).toMatchObject({ code: 0, stderr: expect.stringContaining('Stopped after') });
    writeFileSync(join(folder, 'in/1.csv'), '1\n2\n', { flag: 'a' });
  }
  expect(outputOf(folder, 'out')).toEqual(
    [1, 2].flatMap((n) => [1, 2, 3].map((times) => JSON.stringify({ n, times }))),
  );
});

const PATIENT = { timeoutMs: 180_000, pollMs: 100 };

function isCounted(folder: string, times: number): boolean {
  const committed = readdirSync(join(folder, 'out')).filter((name) => !name.startsWith('.'));
  const text = committed.map((name) => readFileSync(join(folder, 'out', name), 'utf8')).join('');
  return text.split(`"times":${times}}`).length === 3;
}

test('a SQL script runs on the cluster', async () => {
  const folder = folderWith({
    'orders.csv': 'shop,cents\na,1\nb,2\na,4\n',
    'totals.sql': `CREATE TABLE orders (shop STRING, cents INT)
      WITH ('connector' = 'filesystem', 'path' = '\${input}', 'format' = 'csv');
      CREATE TABLE totals (shop STRING, cents BIGINT, PRIMARY KEY (shop) NOT ENFORCED)
      WITH ('connector' = 'paimon', 'path' = 'totals');
      CREATE TABLE large (cents INT) WITH ('connector' = 'filesystem', 'path' = 'large', 'format' = 'json');
      EXECUTE STATEMENT SET BEGIN
        INSERT INTO totals SELECT shop, sum(cents) FROM orders GROUP BY shop;
        INSERT INTO large SELECT cents FROM orders WHERE cents > 1;
      END;`,
  });
  const flags = [...rig.flags(2), '--dir', 'state', '--param', 'input=orders.csv'];
  await millrace(folder, ['submit', 'totals.sql', ...flags]).succeeded();
  const { stdout } = await millrace(folder, ['sql', "SELECT * FROM 'totals' ORDER BY shop"]).succeeded();
  expect(rows(stdout)).toEqual([
    { shop: 'a', cents: 5 },
    { shop: 'b', cents: 2 },
  ]);
  expect(outputOf(folder, 'large')).toEqual(['{"cents":2}', '{"cents":4}']);
  expect(readdirSync(join(folder, 'large')).filter((name) => name.startsWith('.'))).toEqual([]);
});

const CRASHING = `import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { isMainThread } from 'node:worker_threads';
import { csv, files, job } from 'millrace';

if (isMainThread && process.argv[1].endsWith('slot-process.js')) {
  writeFileSync('slot.json', JSON.stringify({ tmp: tmpdir(), hasSubmission: existsSync(\`\${tmpdir()}/../submission\`) }));
  setInterval(() => {
    if (!existsSync('crash')) return;
    rmSync('crash');
    throw new Error('The password is sesame.');
  }, 100);
}

export default job(import.meta.url, (flow) => {
  flow.from('lines', csv('in/*.csv', { n: 'int' }, { follow: true })).to('out', files('out'));
});
`;

test("an uncaught error is in the status and not in Flink's pages, and Flink's savepoint is declined", async () => {
  const { cluster } = rig;
  const folder = folderWith({ 'job.ts': CRASHING, 'in/1.csv': 'n\n1\n' });
  await millrace(folder, ['submit', 'job.ts', ...rig.flags(2), '--dir', 'state', '--detach']).succeeded();
  const slot = JSON.parse(readFileSync(join(folder, 'slot.json'), 'utf8'));
  expect(slot).toEqual({ tmp: expect.stringMatching(/millrace-slot-\d+\/tmp$/), hasSubmission: false });
  const job = await attach(join(folder, 'state'));
  writeFileSync(join(folder, 'crash'), '');
  await eventually('a restart', () => job.status().restarts > 0);
  expect(job.status().recentFailures[0].message).toContain('sesame');
  const exceptions = JSON.stringify(await cluster.get(`/jobs/${job.id}/exceptions`));
  expect(exceptions).toContain('had an uncaught error');
  expect(exceptions + cluster.logs).not.toContain('sesame');

  const body = JSON.stringify({ 'target-directory': join(folder, 'savepoint') });
  const asked = await (await fetch(`${cluster.url}/jobs/${job.id}/savepoints`, { method: 'POST', body })).json();
  const outcome = await eventually('an answer', async () => {
    const path = `/jobs/${job.id}/savepoints/${asked['request-id']}`;
    return (await cluster.get<{ operation?: object }>(path)).operation ?? undefined;
  });
  expect(JSON.stringify(outcome)).toContain('Use `millrace savepoint`');
  await job.stop();
  expect(outputOf(folder, 'out')).toEqual(['{"n":1}']);
});

test('an output folder that differs between the slots ends the job with advice', async () => {
  // Each slot has a temporary folder of its own.
  const folder = countingSite('1');
  writeFileSync(join(folder, 'job.ts'), COUNTING.replace("files('out')", "files((process.env.TMPDIR ?? '') + '/out')"));
  const { code, stderr } = await millrace(folder, ['submit', 'job.ts', ...rig.flags(2), '--dir', 'state']).ended;
  expect(code).toBe(1);
  expect(stderr).toContain('The TaskManagers do not share the folder');
});

test('a TaskManager without Node ends the job with advice', async () => {
  const flags = [...rig.flags(2), '--dir', 'state', '--node', '/no/such/node'];
  const { code, stderr } = await millrace(countingSite('1'), ['submit', 'job.ts', ...flags]).ended;
  expect(code).toBe(1);
  expect(stderr).toContain('A TaskManager cannot run /no/such/node. Install Node');
});

test('a storage or a relative output that the TaskManagers do not share ends the job with advice', async () => {
  const folder = countingSite('1');
  writeFileSync(join(folder, 'job.ts'), COUNTING.replace("'in/*.csv'", JSON.stringify(join(folder, 'in/1.csv'))));
  mkdirSync(join(folder, 'private'));
  // Only the submitter sees what is mounted there.
  const script = 'mount -t tmpfs tmpfs private && mkdir private/here && cd private/here && exec "$@"';
  const submit = (dir: string) => {
    const command = [process.execPath, MAIN, 'submit', '../../job.ts', ...rig.flags(2), '--dir', dir];
    return new Child(folder, ['unshare', '--mount', 'sh', '-c', script, 'sh', ...command], { FLINK_HOME }).ended;
  };
  expect(await submit('state')).toMatchObject({ code: 1, stderr: expect.stringContaining('does not see the files') });
  expect((await submit('../../state')).stderr).toMatch(/error: The job writes to the relative path '(out|rejects)'/);
});

test('the samples of the manual run', async () => {
  expect(await faultsOf(blocksIn('docs/cluster.md'), { FLINK_HOME, FLINK_URL: rig.cluster.url })).toEqual([]);
});

test('checkpoints on S3 carry a job through a lost process, a stop and a rescale', async () => {
  const { site, cluster } = rig;
  await seaweed;
  // The service listens on loopback, which the TaskManagers' namespaces do not share.
  const { hostname, port } = new URL(s3Service.s3.endpoint);
  const proxy = createServer((client) => {
    const server = connect(Number(port), hostname);
    client
      .on('error', () => server.destroy())
      .pipe(server.on('error', () => client.destroy()))
      .pipe(client);
  });
  await once(proxy.listen(0, BRIDGE_ADDRESS), 'listening');
  onTestFinished(() => void proxy.close());
  const endpoint = `http://${BRIDGE_ADDRESS}:${(proxy.address() as AddressInfo).port}`;
  const location = `s3://${s3Service.bucket}/shop`;
  const env = environmentOf({ location, s3: { ...s3Service.s3, endpoint } });
  const flags = ['--checkpoint-storage', location, ...Object.keys(env).flatMap((name) => ['--env', name])];
  const statusNow = async () =>
    JSON.parse((await millrace(site.folder, ['status', location, '--json'], env).ended).stdout || '{}');

  site.allow(0.5);
  const first = site.start('submit', 's3', [...rig.flags(2), ...flags], env);
  await eventually('a checkpoint with state', async () => (await statusNow()).lastCheckpoint?.sizeBytes > 100_000);
  process.kill(cluster.nodesOf(1)[0]!, 'SIGKILL');
  await eventually('a restart', async () => (await statusNow()).restarts > 0);
  await millrace(site.folder, ['stop', location], env).succeeded();
  expect(summaryIn((await first.succeeded()).stderr)).toMatchObject({ state: 'stopped', storage: location });

  site.allow(Infinity);
  await site.start('submit', 's3', [...rig.flags(3, 2), ...flags], env).succeeded();
  await site.expectExact('s3');
});
