/** The dashboard on a server of its own. */
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { checkOptions } from '../base/check.js';
import { MillraceError, placed, show } from '../base/errors.js';
import type { Standby } from '../runtime/standby/standby.js';
import type { App } from '../runtime/start.js';
import { hostnameOf, isLoopback } from './addresses.js';
import { dashboard } from './handler.js';
import { hasEnded } from './served-job.js';

/** For a dashboard with a server of its own, which speaks plain HTTP. By default only this machine can reach it. */
export interface ServeDashboardOptions {
  /** 7223 by default. 0 picks a free one. */
  port?: number | undefined;
  /** The address to listen on, `'127.0.0.1'` by default. Any but a loopback address needs a `token`. */
  host?: string | undefined;
  /** The secret that every route but `health` and `ready` asks for. */
  token?: string | undefined;
  /** Names that the Host header may have, beside loopback names and the address that it listens on. */
  allowedHosts?: readonly string[] | undefined;
}

const DEFAULT_PORT = 7223;
const MOST_CONNECTIONS = 256;
const END_CHECK_MS = 1000;
/** These stand for every address, and a browser cannot open them. */
const LOOPBACK_OF: Readonly<Record<string, string>> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

/**
 * Resolves once it listens. `url` is that of the page, without the token. The server closes within a second of the
 * job's end, and never keeps the process alive.
 */
export async function serveDashboard(
  app: App | Standby,
  options: ServeDashboardOptions = {},
): Promise<AsyncDisposable & { readonly url: string; close(): Promise<void> }> {
  checkOptions('serveDashboard', options, ['port', 'host', 'token', 'allowedHosts']);
  const { port = DEFAULT_PORT, host = '127.0.0.1', token, allowedHosts = [] } = options;
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new MillraceError(`\`port\` is ${show(port)}. Give it a whole number up to 65535, or 0 to pick a free one.`);
  }
  if (typeof host !== 'string' || hostnameOf(host) === undefined) {
    throw new MillraceError(`\`host\` is ${show(host)}. Give it an address of this machine, such as '127.0.0.1'.`);
  }
  const server = createServer(
    dashboard(app, { token, allowedHosts: Array.isArray(allowedHosts) ? [...allowedHosts, host] : allowedHosts }),
  );
  const failed = (error: unknown): never => {
    throw listenFailure(error, host, port);
  };
  const { address } = await lookup(host).catch(failed);
  if (token === undefined && !isLoopback(address)) {
    throw new MillraceError(
      `On ${host}, other machines could read the job's keys and records from its dashboard. ` +
        'Give it a token, or let it listen on 127.0.0.1.',
    );
  }
  server.maxConnections = MOST_CONNECTIONS;
  server.unref().on('connection', (socket) => socket.unref());
  await once(server.listen(port, address), 'listening').catch(failed);
  // A connection that could not be accepted must not end the job.
  server.on('error', () => {});

  // Waiting on `app.done` would count as handling it, and a failure that the program ignores would pass in silence.
  const endCheck = setInterval(() => hasEnded(app) && close(), END_CHECK_MS).unref();
  let closed: Promise<void> | undefined;
  function close(): Promise<void> {
    closed ??= new Promise((resolve) => {
      clearInterval(endCheck);
      server.close(() => resolve()).closeAllConnections();
    });
    return closed;
  }

  const url = `http://${hostnameOf(LOOPBACK_OF[address] ?? host)}:${(server.address() as AddressInfo).port}/`;
  return { url, close, [Symbol.asyncDispose]: close };
}

function listenFailure(cause: unknown, host: string, port: number): MillraceError {
  const problem =
    (cause as NodeJS.ErrnoException).code === 'EADDRINUSE'
      ? "It is taken, perhaps by another job's dashboard. Choose another port, or 0 to pick a free one."
      : `${placed(cause, {}).problem}. Choose an address of this machine, and a port that you may use.`;
  return new MillraceError(`The dashboard cannot listen on port ${port} of ${host}. ${problem}`, {}, { cause });
}
