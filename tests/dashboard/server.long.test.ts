import { Server } from 'node:net';
import { join } from 'node:path';
import { dashboard, serveDashboard } from 'millrace/dashboard';
import { expect, onTestFinished, test, vi } from 'vitest';
import { routesOf } from '../../src/dashboard/routes.js';
import { Child, ROOT } from '../harness/child.js';
import { consumerWith } from '../project/consumer.js';
import { MARKUP, TOTALS } from './jobs/shops.js';
import { ask, BIG_TILL, emptyJob, filledJob, mounted, SHOPS, served } from './support.js';

const TOKEN = 'a;secret=&token';
const GUARDED = ['', 'page.js', 'metrics', 'api/status', 'api/history', 'api/state', 'api/state/rows?step=minutes'];

const codeOf = async (...request: Parameters<typeof ask>) => (await ask(...request)).code;
const jsonOf = async (url: string) => JSON.parse((await ask(url)).body);

test('it serves the page, metrics, health, status and history, and only to be read', async () => {
  const app = await emptyJob();
  const url = await served(app);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  const page = await ask(url);
  expect(page.headers).toMatchObject({
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': expect.stringMatching(/^default-src 'none'; script-src 'self';/),
    'x-content-type-options': 'nosniff',
  });
  expect(await ask(url, { method: 'HEAD' })).toMatchObject({
    body: '',
    headers: { 'content-length': String(Buffer.byteLength(page.body)) },
  });
  expect((await ask(`${url}page.js`)).body).toMatch(/^\/\*! @dagrejs\/dagre.*Permission.*\/\*! uplot.*Permission/s);
  expect(await ask(`${url}metrics`)).toMatchObject({
    headers: { 'content-type': 'text/plain; version=0.0.4; charset=utf-8', 'cache-control': 'no-store' },
    body: expect.stringContaining('# TYPE millrace_'),
  });
  expect(await ask(`${url}health`)).toMatchObject({ code: 200, body: 'ok\n' });
  expect(await jsonOf(`${url}api/status`)).toMatchObject({ status: { state: 'running', watermark: '-Infinity' } });

  await expect.poll(() => jsonOf(`${url}api/history`), { timeout: 60_000 }).not.toEqual([]);
  const [first] = await jsonOf(`${url}api/history`);
  expect(await jsonOf(`${url}api/history?since=${first.at}`)).not.toContainEqual(first);
  expect(await codeOf(`${url}api/history?since=noon`)).toBe(400);

  for (const method of ['POST', 'PUT', 'DELETE', 'OPTIONS']) {
    expect(await ask(`${url}api/status`, { method })).toMatchObject({ code: 405, headers: { allow: 'GET, HEAD' } });
  }
  for (const path of ['/nothing', '/../index.js', '/%', '//', '/constructor']) {
    expect(await codeOf(url, { path })).toBe(404);
  }
});

test('a request for the status waits until its time is up, or until the job ends', async () => {
  const app = await emptyJob();
  const url = `${await mounted(dashboard(app))}/api/status`;
  expect((await jsonOf(`${url}?wait=1`)).status.state).toBe('running');
  for (const wait of ['-1', '30001', 'long']) expect(await codeOf(`${url}?wait=${wait}`)).toBe(400);
  const answers = Array.from({ length: 65 }, () => ask(`${url}?wait=30000`, { headers: { connection: 'keep-alive' } }));
  expect(await Promise.race(answers)).toMatchObject({ code: 429 });
  await app.stop();
  const waited = (await Promise.all(answers)).filter(({ code }) => code === 200);
  expect(waited.map(({ body, headers }) => `${JSON.parse(body).status.state} ${headers.connection}`)).toEqual(
    Array(64).fill('stopped close'),
  );
});

test('state is listed, found by key and paged through, and a bad query is told what is wrong', async () => {
  const url = await served(await filledJob());
  expect((await jsonOf(`${url}api/state`)).steps).toContainEqual(
    expect.objectContaining({ id: TOTALS, key: ['shop', 'till'] }),
  );
  const rows = (query: Record<string, string>) =>
    `${url}api/state/rows?${new URLSearchParams({ step: TOTALS, ...query })}`;
  expect((await jsonOf(rows({ key: MARKUP }))).rows).toMatchObject([{ key: { shop: MARKUP, till: String(BIG_TILL) } }]);
  const shops: string[] = [];
  let page = await jsonOf(rows({ limit: '7' }));
  for (; ; page = await jsonOf(rows({ limit: '7', after: page.next }))) {
    expect(page.rows.length).toBeLessThanOrEqual(7);
    shops.push(...page.rows.map(({ key }: { key: { shop: string } }) => key.shop));
    if (page.next === undefined) break;
  }
  expect([shops.length, new Set(shops).size]).toEqual([SHOPS + 1, SHOPS + 1]);
  for (const limit of ['0', '201', '1.5', 'all']) expect(await codeOf(rows({ limit }))).toBe(400);
  expect(await codeOf(`${url}api/state/rows`)).toBe(400);
  expect(await ask(rows({ step: 'absent' }))).toMatchObject({ code: 409, body: expect.stringContaining('absent') });
});

test('while two state queries run, a third is refused, and one that fails frees its place', async () => {
  const failures: ((error: Error) => void)[] = [];
  const stateOverview = () => new Promise((_, reject) => failures.push(reject));
  const route = routesOf({} as never, { stateOverview } as never).get('/api/state')!;
  const query = async () => route(new URLSearchParams());
  const [first] = [query(), query()];
  const third = query();
  expect(failures).toHaveLength(2);
  expect(await third).toMatchObject({ code: 429 });
  failures[0]!(new Error('broken'));
  await expect(first).rejects.toThrow('broken');
  void query();
  expect(failures).toHaveLength(3);
});

test('with a token, every route but health needs it, as a bearer or by the cookie that ?token= sets', async () => {
  const app = await emptyJob();
  const url = await served(app, { token: TOKEN });
  const offer = `?${new URLSearchParams({ token: TOKEN })}`;
  for (const route of GUARDED) expect(await codeOf(url + route)).toBe(401);
  expect(await codeOf(`${url}health`)).toBe(200);
  expect(await codeOf(`${url}metrics`, { headers: { authorization: `Bearer ${TOKEN}` } })).toBe(200);
  expect(await codeOf(`${url}metrics`, { headers: { authorization: `Bearer ${TOKEN}x` } })).toBe(401);
  expect(await codeOf(`${url}metrics${offer}`)).toBe(401);
  for (const wrong of ['', 'wrong']) expect(await codeOf(`${url}?token=${wrong}`)).toBe(401);

  const { code, headers } = await ask(url + offer);
  expect([code, headers.location]).toEqual([303, './']);
  const [cookie, ...flags] = headers['set-cookie']![0]!.split('; ');
  expect(flags).toEqual(['HttpOnly', 'SameSite=Strict']);
  expect(cookie).not.toContain('secret');
  expect(await codeOf(`${url}api/status`, { headers: { cookie: `other=1; ${cookie}` } })).toBe(200);
  expect(await codeOf(await served(app, { token: 'another' }), { headers: { cookie } })).toBe(401);
});

test('a Host that is not its own is refused, but for health', async () => {
  const url = await served(await emptyJob(), { host: '127.0.0.2', allowedHosts: ['Jobs.example'] });
  for (const host of ['localhost:9', '127.0.0.1', '[::1]:80', '127.0.0.2', 'jobs.example:8443']) {
    expect(await codeOf(url, { headers: { host } }), host).toBe(200);
  }
  for (const host of ['other.example', 'localhost.other.example', '127.0.0.1.other.example']) {
    for (const route of GUARDED) {
      expect(await ask(url + route, { headers: { host } })).toMatchObject({
        code: 403,
        body: expect.stringContaining('add that to `allowedHosts`'),
      });
    }
    expect(await codeOf(`${url}health`, { headers: { host } })).toBe(200);
  }
  expect(await codeOf(url, { headers: { host: 'other.example@localhost' } })).toBe(400);
});

test("a request from elsewhere needs a token, or the word that the user's server authenticates", async () => {
  const app = await emptyJob();
  /** The server is on loopback, and its sockets claim another address. */
  const elsewhere = (handler: ReturnType<typeof dashboard>) =>
    mounted((request, response) => {
      Object.defineProperty(request.socket, 'localAddress', { value: '::ffff:192.0.2.7' });
      handler(request, response);
    });
  const open = await elsewhere(dashboard(app));
  for (const route of GUARDED) expect(await codeOf(`${open}/${route}`)).toBe(403);
  expect((await ask(open)).body).toContain('externalAuth');
  expect(await codeOf(`${open}/health`)).toBe(200);
  const headers = { host: '192.0.2.7:80', authorization: `Bearer ${TOKEN}` };
  expect(await codeOf(await elsewhere(dashboard(app, { token: TOKEN })), { headers })).toBe(200);
  const trusting = await elsewhere(dashboard(app, { externalAuth: true }));
  expect(await codeOf(trusting)).toBe(200);
  expect(await codeOf(trusting, { headers: { host: 'other.example' } })).toBe(403);
  expect(await codeOf(await served(app), { headers: { 'x-forwarded-for': '192.0.2.7' } })).toBe(403);
});

test('under a prefix, a missing slash is added, and the handler outlasts the job', async () => {
  const app = await emptyJob();
  const plain = await mounted(dashboard(app, { base: '/admin/my job/' }));
  const cutting = (handler: ReturnType<typeof dashboard>) =>
    mounted((request, response) => {
      const url = request.url!.replace(/^\/admin\/my%20job\/?/, '/');
      handler(Object.assign(request, { originalUrl: request.url, url }), response);
    });
  for (const origin of [
    plain,
    await cutting(dashboard(app)),
    await cutting(dashboard(app, { base: '/admin/my job' })),
  ]) {
    expect(await ask(`${origin}/admin/my%20job?a=1`)).toMatchObject({
      code: 307,
      headers: { location: './my%20job/?a=1' },
    });
    for (const route of ['', 'page.css', 'health']) expect(await codeOf(`${origin}/admin/my%20job/${route}`)).toBe(200);
  }
  for (const path of ['/', '/health', '/admin/my%20jobhealth']) expect(await codeOf(plain + path)).toBe(404);

  await app.stop();
  expect(await ask(`${plain}/admin/my%20job/health`)).toMatchObject({ code: 503, body: 'unhealthy\n' });
  expect((await jsonOf(`${plain}/admin/my%20job/api/status`)).status.state).toBe('stopped');
  expect(await codeOf(`${plain}/admin/my%20job/api/state`)).toBe(409);
});

test('bad options, a taken port and a public address without a token are refused with the remedy', async () => {
  const app = await emptyJob();
  const port = Number(new URL(await served(app)).port);
  await expect(serveDashboard(app, { port })).rejects.toThrow(/It is taken.*another port/);

  // Nothing may listen from here on, even if a check is broken.
  const listen = vi.spyOn(Server.prototype, 'listen').mockImplementation(() => expect.unreachable('it listens'));
  onTestFinished(() => listen.mockRestore());
  for (const host of ['0.0.0.0', '::']) await expect(serveDashboard(app, { host })).rejects.toThrow('Give it a token');
  for (const bad of [{ host: '' }, { token: '' }, { port: 65_536 }, { allowedHosts: 'a' }, { allowedHosts: ['*'] }]) {
    await expect(serveDashboard(app, bad as never)).rejects.toThrow(`\`${Object.keys(bad)[0]}\``);
  }
  expect(() => dashboard(app, { base: 'admin' })).toThrow('starts with a slash');
  expect(() => dashboard(app, { externalAuth: 'no' } as never)).toThrow('`externalAuth`');
  expect(() => dashboard(app, { tokn: 'a' } as never)).toThrow('no option');
  expect(() => dashboard(Promise.resolve(app) as never)).toThrow('await start()');
});

test('the server closes when it is disposed of, and when the job ends', async () => {
  const app = await emptyJob();
  const disposed = await serveDashboard(app, { port: 0 });
  const url = await served(app);
  await (await fetch(disposed.url)).text();
  await disposed[Symbol.asyncDispose]();
  await disposed.close();
  await expect(ask(disposed.url)).rejects.toThrow('ECONNREFUSED');
  expect(await codeOf(url)).toBe(200);
  await app.stop();
  await expect.poll(() => ask(url).catch(({ code }) => code), { timeout: 20_000 }).toBe('ECONNREFUSED');
});

test('a program that serves it still ends by itself, and with the failure of a job that nothing handles', async () => {
  const folder = consumerWith({
    'job.js': `
      import { job } from 'millrace';
      export default job(import.meta.url, (flow) => {
        const input = flow.input('in');
        return { input, output: input.map(() => { throw new Error('planted'); }).output('out') };
      });`,
    'main.js': `
      import { start } from 'millrace';
      import { serveDashboard } from 'millrace/dashboard';
      import job from './job.js';
      const app = await start(job, { workers: 1, restart: false });
      await fetch((await serveDashboard(app, { port: 0 })).url);
      await (process.argv[2] === 'fail' ? app.ports.input.push({}) : app.stop());`,
  });
  const run = (how: string) => new Child(ROOT, [process.execPath, join(folder, 'main.js'), how]).ended;
  expect(await run('stop')).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(await run('fail')).toMatchObject({ code: 1, stderr: expect.stringContaining('planted') });
});
