/** A real job with state and a reject, and servers on loopback. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener, type RequestOptions, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { App } from 'millrace';
import { type ServeDashboardOptions, serveDashboard } from 'millrace/dashboard';
import { onTestFinished } from 'vitest';
import { checkpoints, Host } from '../ports/support.js';
import shops, { MARKUP } from './jobs/shops.js';

export const SHOPS = 60;
export const BIG_TILL = 2n ** 60n + 1n;

export function emptyJob() {
  return new Host(shops).start({ checkpoint: '200ms' });
}

/** The last sale is late. */
export async function filledJob() {
  const app = await emptyJob();
  const at = Date.now();
  const sales = Array.from({ length: SHOPS }, (_, i) => ({ shop: `shop ${i}`, till: 1n, at }));
  const after = await app.ports.sales.push([...sales, { shop: MARKUP, till: BIG_TILL, at: at - 3_600_000 }]);
  await app.ports.totals.get(sales[0]!, { after });
  await checkpoints(app);
  return app;
}

export async function served(app: App, options: ServeDashboardOptions = {}): Promise<string> {
  const server = await serveDashboard(app, { port: 0, ...options });
  onTestFinished(() => server.close());
  return server.url;
}

/** Returns its origin. */
export async function mounted(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Unlike `fetch`, it can set the Host header, and follows no redirect. */
export async function ask(
  url: string,
  options: RequestOptions = {},
): Promise<{ code: number; headers: IncomingHttpHeaders; body: string }> {
  const [response] = await once(request(url, { agent: false, ...options }).end(), 'response');
  return { code: response.statusCode, headers: response.headers, body: await text(response) };
}
