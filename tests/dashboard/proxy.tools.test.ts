import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../harness/child.js';
import { filledJob, SHOPS, served } from './support.js';
import { open, useBrowser } from './tab.js';

const TOKEN = 'a;secret=&token';
const PREFIX = '/jobs/shops';

useBrowser();

/** Ends TLS and cuts the prefix off, as nginx does with `proxy_pass`. Returns the page's address. */
async function proxyTo(upstream: string): Promise<string> {
  const folder = folderWith();
  const [key, cert] = [join(folder, 'key'), join(folder, 'cert')];
  const flags = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=127.0.0.1'.split(' ');
  execFileSync('openssl', [...flags, '-keyout', key, '-out', cert], { stdio: 'pipe' });
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (asked, response) => {
    if (!asked.url!.startsWith(`${PREFIX}/`)) return void response.writeHead(404).end();
    const headers = { ...asked.headers, 'x-forwarded-for': '127.0.0.1', 'x-forwarded-proto': 'https' };
    request(upstream, { path: asked.url!.slice(PREFIX.length), headers, agent: false })
      .on('response', (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers)))
      .on('error', () => response.writeHead(502, { 'content-type': 'text/html' }).end('<h1>Bad Gateway</h1>'))
      .end();
  });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `https://127.0.0.1:${(server.address() as AddressInfo).port}${PREFIX}/`;
}

test('behind a TLS proxy, the token becomes a secure cookie for that path, and the whole page works', async () => {
  const app = await filledJob();
  const url = await proxyTo(await served(app, { token: TOKEN }));
  const signIn = `${url}?${new URLSearchParams({ token: TOKEN })}`;
  const { page, faults, shows, refresh } = await open(signIn, { ignoreHTTPSErrors: true });
  const context = page.context();
  expect(page.url()).toBe(url);
  const cookies = await context.cookies();
  expect(cookies).toMatchObject([{ secure: true, httpOnly: true, sameSite: 'Strict', path: PREFIX }]);
  await shows(page.locator('#headlines'), `${SHOPS + 1} read`);
  await page.getByRole('button', { name: 'Browse state' }).click();
  await shows(page.locator('#state'), 'on this page');
  expect(faults).toEqual([]);

  await context.clearCookies();
  await shows(page.locator('#notice'), 'This dashboard needs its token');
  const stranger = await context.newPage();
  for (const address of [url, `${url}?token=wrong`, `${url}metrics`]) {
    expect((await stranger.goto(address))!.status()).toBe(401);
  }
  expect((await stranger.goto(`${url}health`))!.status()).toBe(200);
  await stranger.close();
  await context.addCookies(cookies);
  await shows(page.locator('#heading'), 'running');

  await app.stop();
  await page.locator('#notice', { hasText: 'The job has stopped' }).waitFor();
  await expect.poll(async () => (await context.request.get(url)).status(), { timeout: 30_000 }).toBe(502);
  await refresh();
  expect(await page.locator('#heading .pill').allTextContents()).toEqual(['stopped']);
});
