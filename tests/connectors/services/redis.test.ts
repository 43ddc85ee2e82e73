import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { createServer } from 'node:tls';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { type RedisOptions, redis, redisStore } from 'millrace/redis';
import { stateStoreTests } from 'millrace/testing';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { certificateFor } from '../../harness/certificate.js';
import { folderWith, ROOT, rows, run } from '../../harness/child.js';
import { listening, relay } from '../../harness/relay.js';
import { blocksIn, faultsOf, PAGE_TIMEOUT_MS } from '../../project/samples.js';
import { filesIn, SPILLED, Tally } from '../../runtime/recovery/runs.js';
import { CAMPAIGN_TIMEOUT, campaign } from './campaign.js';
import { PASSWORD, RedisServer } from './redis-server.js';

const server = new RedisServer();
beforeAll(() => server.start());
afterAll(() => server.dispose());
beforeEach(() => void server.cli('FLUSHALL'));

const whole = (value: unknown): string => inspect(value, { depth: null, showHidden: true, getters: true });

function stored(): Record<string, string> {
  const keys = server.cli<string[]>('KEYS', '*');
  const values = keys.length > 0 ? server.cli<string[]>('MGET', ...keys) : [];
  return Object.fromEntries(keys.map((key, i) => [key, values[i]!]));
}

describe('the sink', () => {
  type Pair = [string, string | Uint8Array | null];
  const sinkWith = (options: Partial<RedisOptions<Pair>> = {}) =>
    redis<Pair>({ url: server.url, key: ([key]) => key, value: ([, value]) => value, ...options });

  async function writerWith(options: Partial<RedisOptions<Pair>> = {}, abort = new AbortController()) {
    const context = { step: 's', run: 'r', worker: 0, workers: 1, bufferBytes: 1e6, signal: abort.signal };
    const writer = await sinkWith(options).open(context);
    onTestFinished(() => writer.close!());
    return writer;
  }

  test("over TLS it sends the server's name, and checks the certificate", async () => {
    const certificate = certificateFor('DNS:localhost', 'DNS:cache.test', 'IP:127.0.0.1');
    const names: unknown[] = [];
    const front = createServer(certificate, (socket) => {
      names.push(socket.servername);
      relay(socket, new URL(server.url).port);
    });
    const port = await listening(front);
    const urlOf = (host: string) => `rediss://:${encodeURIComponent(PASSWORD)}@${host}:${port}`;
    const [url, tls] = [urlOf('localhost'), { ca: certificate.cert }];
    await (await writerWith({ url, tls })).write([['a', '1']]);
    await writerWith({ url: urlOf('127.0.0.1'), tls });
    await writerWith({ url: urlOf('127.0.0.1'), tls: { ...tls, servername: 'cache.test' } });
    await (await redisStore({ url, tls, prefix: 'state' }).open(new AbortController().signal)).close?.();
    expect(names).toEqual(['localhost', false, 'cache.test', 'localhost']);
    expect(stored()).toEqual({ a: '1' });

    await expect(writerWith({ url })).rejects.toThrow("Check the server's certificate");
    await expect(writerWith({ url, tls: { ...tls, servername: 'other.test' } })).rejects.toThrow('certificate');
    await expect(writerWith({ url, tls: { key: 'client.key', cert: 'client.pem' } })).rejects.toThrow('PEM text');
    expect(() => sinkWith({ tls })).toThrow('begins with rediss://');
  });

  test.each([undefined, '1h'] as const)(
    "a key's last record counts, and text stays text: expire %s",
    async (expire) => {
      const writer = await writerWith({ expire });
      const awkward = 'é "\r\nFLUSHALL\r\n';
      await writer.write([
        ['gone', '1'],
        ['back', '1'],
        ['kept', '1'],
        [awkward, awkward],
      ]);
      await writer.write([
        ['gone', '2'],
        ['gone', null],
        ['back', null],
        ['back', ''],
        ['bytes', Uint8Array.of(1, 65, 66).subarray(1)],
      ]);
      expect(stored()).toEqual({ back: '', kept: '1', bytes: 'AB', [awkward]: awkward });
      expect(Math.ceil(server.cli<number>('TTL', 'kept') / 3600)).toBe(expire ? 1 : -0);
    },
  );

  test('a key or a value of another type is named', async () => {
    expect(sinkWith().route!([7 as never, ''])).toBe('`key` returned 7. Return a string.');
    const writer = await writerWith();
    expect(() => writer.write([['a', undefined as never]])).toThrow(/`value` returned undefined.*record: \[ 'a'/s);
  });

  test('text with a lone surrogate is refused, since UTF-8 would make different keys one', async () => {
    expect(sinkWith().route!(['a\ud800', ''])).toMatch(/`key` returned.*lone surrogate/);
    const writer = await writerWith();
    expect(() => writer.write([['a', '\udc00']])).toThrow(/`value` returned.*lone surrogate/);
  });

  test('a write waits while the server is full, and fails with a cause after retryFor', async () => {
    const [patient, hasty] = [await writerWith(), await writerWith({ retryFor: '50ms' })];
    server.cli('CONFIG', 'SET', 'maxmemory', '1');
    const waiting = patient.write([['a', '1']]);
    const error = await (hasty.write([['b', '1']]) as Promise<void>).catch((thrown) => thrown);
    server.cli('CONFIG', 'SET', 'maxmemory', '0');
    expect(error).toMatchObject({ message: expect.stringMatching(/OOM.*raise `retryFor`/), cause: expect.any(Error) });
    await waiting;
    expect(stored()).toEqual({ a: '1' });
  });

  test('a job says that its server is failing, without the password, until that is over', async () => {
    const folder = folderWith({
      'job.ts': `import { csv, job } from 'millrace';
        import { redis } from 'millrace/redis';
        const sink = redis<{ shop: string }>({ url: ${JSON.stringify(server.url)}, key: ({ shop }) => shop, value: () => '1' });
        export default job(import.meta.url, (flow) => flow.from('in', csv('in.csv', { shop: 'string' })).to('out', sink));`,
      'in.csv': 'shop\na\n',
    });
    server.cli('CONFIG', 'SET', 'maxmemory', '1');
    const child = run(folder, 'job.ts', '--log', 'warn');
    await child.printed('stderr', 'is failing (OOM').finally(() => server.cli('CONFIG', 'SET', 'maxmemory', '0'));
    const { code, stderr } = await child.ended;
    expect(stderr).toMatch(/warn: Cannot .*Redis at .*The job loses nothing/);
    expect(stderr).not.toContain('dummy');
    expect([code, stored()]).toEqual([0, { a: '1' }]);
  });

  test('a write to a server that has gone ends with the job', async () => {
    const abort = new AbortController();
    const writer = await writerWith({}, abort);
    await server.kill();
    const writing = writer.write([['a', '1']]);
    await setTimeout(50);
    abort.abort(new Error('ended'));
    await expect(writing).rejects.toThrow('ended');
    await server.start();
  });

  test.each([
    ['a wrong password', (url: string) => url.replace('dummy', 'dummy-wrong'), /WRONGPASS/],
    ['no password', (url: string) => url.replace(/:[^:]*@/, ''), /NOAUTH/],
    ['a database that it lacks', (url: string) => `${url}/99`, /DB index is out of range/],
  ])('%s is refused at once, and no secret shows', async (_, change, pattern) => {
    const url = change(server.url);
    const error = await writerWith({ url }).catch((thrown) => thrown);
    expect(error.message).toMatch(pattern);
    expect(error.cause).toBeUndefined();
    expect(whole([error, sinkWith({ url }), redisStore({ url, prefix: 'p' })])).not.toContain('dummy');
  });

  test.each(['', 'dummy', 'http://:dummy@127.0.0.1', 'redis://:dummy#x@127.0.0.1', 'redis://127.0.0.1?password=dummy'])(
    'the URL %j is refused, and not shown',
    (url) => expect(() => sinkWith({ url })).toThrow(/^The `url` is not of the form(?!.*dummy)/),
  );

  test(
    'behind mapAsync, kills, rescales and a restart of the server leave exact totals',
    CAMPAIGN_TIMEOUT,
    async () => {
      const cwd = folderWith();
      const read = await campaign({
        cwd,
        job: fileURLToPath(new URL('jobs/redis.ts', import.meta.url)),
        env: { REDIS_URL: server.url },
        restartServer: () => server.kill().then(() => server.start()),
      });
      const totals = new Map<string, number>();
      for (const { key, value } of read) totals.set(`total:${key}`, (totals.get(`total:${key}`) ?? 0) + 2 * value);
      const kept = [...totals].filter(([, total]) => total % 5 !== 0);
      expect(kept.length).toBeLessThan(totals.size);
      expect(stored()).toEqual(Object.fromEntries(kept.map(([key, total]) => [key, `${total}`])));
      const checkpoints = join(cwd, 'state/checkpoints');
      for (const name of filesIn(checkpoints))
        expect(readFileSync(join(checkpoints, name)).includes('dummy')).toBe(false);
    },
  );
});

describe('the state store', () => {
  const store = () => redisStore({ url: server.url, prefix: 'job' });
  const key = Uint8Array.of(1);

  for (const [i, { name }] of stateStoreTests(undefined as never).entries())
    test(name, () => stateStoreTests(store())[i]!.run());

  test.each([
    ['its values are evicted', async () => void server.cli('DEL', 'job:values')],
    ['another job opens it', async () => (await store().open(new AbortController().signal)).close()],
    ['the server restarts', () => server.kill().then(() => server.start())],
  ])('every call fails once %s', async (_, mishap) => {
    const opened = await store().open(new AbortController().signal);
    await mishap();
    for (const call of [
      () => opened.get(key),
      () => opened.scan(key, key, 1),
      () => opened.write([{ key, value: key }]),
    ]) {
      await expect(call()).rejects.toThrow(/evicted|connection was lost/);
    }
    await opened.close();
  });

  test('a call to a silent server ends with the job', async () => {
    const abort = new AbortController();
    const opened = await store().open(abort.signal);
    server.cli('CLIENT', 'PAUSE', '60000', 'WRITE');
    onTestFinished(() => void server.cli('CLIENT', 'UNPAUSE'));
    const writing = opened.write([{ key, value: key }]).catch((error: Error) => error.message);
    abort.abort();
    let outcome: unknown;
    void writing.then((message) => (outcome = message));
    await vi.waitFor(() => expect(outcome).toBe('the connection was lost'), { timeout: 10_000 });
  });

  test('a job spills into it, outlives its loss, and leaves nothing', async () => {
    const tally = new Tally(SPILLED);
    const app = await tally.round().start({ workers: 2, memory: '1MB', stateStore: store() });
    await tally.committed(app);
    // A checkpoint does not wait for the store's writes.
    const storedBytes = () => server.cli<number>('MEMORY', 'USAGE', 'job:values', 'SAMPLES', '0');
    await vi.waitFor(() => expect(storedBytes()).toBeGreaterThan((SPILLED.keys * SPILLED.padBytes) / 2), 30_000);
    await server.kill();
    tally.round().round().end();
    await vi.waitUntil(() => app.status().restarts > 0, 60_000);
    await server.start();
    await app.done;
    tally.expectCounts();
    expect(whole(app.status())).toContain("The state store 'job' in redis://127.0.0.1");
    expect(whole(app.status())).not.toContain(PASSWORD);
    expect(stored()).toEqual({});
  });
});

describe('the examples', () => {
  const example = (name: string): string => join(ROOT, 'examples', name);

  test('n-day-gmv.ts keeps one key for each buyer with recent orders', async () => {
    const [now, day] = [Date.now() - 60_000, 86_400_000];
    const orders = [
      { buyer: 'gone', category: 'tea', cents: 1, at: now - 30 * day },
      { buyer: 'ann', category: 'books', cents: 500, at: now - 10 * day },
      { buyer: 'ann', category: 'tea', cents: 70, at: now },
    ];
    const cwd = folderWith({
      'orders/a.jsonl': orders.map((order) => `${JSON.stringify(order)}\n`).join(''),
      'visits/a.jsonl': `${JSON.stringify({ buyer: 'ann', at: now })}\n`,
    });
    run(cwd, example('n-day-gmv.ts'), '--param', 'days=7', '--param', `redisUrl=${server.url}`);
    const expected = { 'gmv:7d:ann': '{"tea":{"orders":1,"cents":70}}' };
    await vi.waitFor(() => expect(stored()).toEqual(expected), { timeout: 60_000, interval: 200 });
  });

  test('redis-visitors.ts counts exactly, and a replay changes no count but finds nobody new', async () => {
    const visits = ['1,2024-01-01T08:00Z', '2,2024-01-09T08:00Z', '1,2024-01-31T22:59Z', '1,2024-01-31T23:00Z'];
    const cwd = folderWith({ 'visits.csv': `site,user,at\n${visits.map((visit) => `shop,${visit}\n`).join('')}` });
    for (const newcomers of [3, 0]) {
      const { stdout, stderr } = await run(cwd, example('redis-visitors.ts'), '--param', `redisUrl=${server.url}`)
        .ended;
      expect(rows(stdout), stderr).toHaveLength(newcomers);
      expect(['01', '02'].map((month) => server.cli('BITCOUNT', `visitors:shop:2024-${month}`))).toEqual([2, 1]);
    }
  });
});

test('every sample in docs/redis.md compiles and runs', { timeout: PAGE_TIMEOUT_MS }, async () => {
  expect(await faultsOf(blocksIn('docs/redis.md'), { REDIS_URL: server.url })).toEqual([]);
  expect(Object.keys(stored())).toContainEqual(expect.stringMatching(/^revenue:/));
});
