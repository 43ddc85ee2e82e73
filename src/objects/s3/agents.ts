/** The pools of connections, which go straight to the service, or through a tunnel in an HTTP proxy. */
import http from 'node:http';
import https from 'node:https';
import { isIPv6 } from 'node:net';
import querystring from 'node:querystring';
import type { Duplex } from 'node:stream';
import tls from 'node:tls';
import { urlToHttpOptions } from 'node:url';

/** Idle sockets do not keep the process alive, and are closed before most servers would close them. */
const POOL = { keepAlive: true, maxSockets: 64, timeout: 4000 };
/** A request's own timeout starts only once it has a socket. */
const TUNNEL_TIMEOUT_MS = 15_000;
const MAX_AGENTS = 64;
const agents = new Map<string, http.Agent>();

export const PROXY_REFUSED = 'ERR_PROXY_REFUSED';

/** `protocol` is the service's, as a URL has it. */
export function agentFor(protocol: string, proxy: string | undefined): http.Agent {
  const name = `${protocol} ${proxy}`;
  if (agents.has(name)) return agents.get(name)!;
  const isSecure = protocol === 'https:';
  const agent = isSecure ? new https.Agent(POOL) : new http.Agent(POOL);
  if (proxy !== undefined) {
    const createConnection = (target: tls.ConnectionOptions, done: (error: unknown, socket?: Duplex) => void): void => {
      const { host, servername } = target;
      tunnel(new URL(proxy), target)
        .then((socket) => (isSecure ? tls.connect({ socket, host, servername }) : socket))
        .then((socket) => done(null, socket), done);
    };
    Object.assign(agent, { createConnection });
  }
  if (agents.size === MAX_AGENTS) agents.clear();
  agents.set(name, agent);
  return agent;
}

/** The user and password of a proxy's URL, as the Basic scheme sends them. */
function proxyLogin({ username, password }: URL): string | undefined {
  return username === '' ? undefined : Buffer.from(querystring.unescape(`${username}:${password}`)).toString('base64');
}

function tunnel(proxy: URL, { host, port }: tls.ConnectionOptions): Promise<Duplex> {
  const path = `${isIPv6(host!) ? `[${host}]` : host}:${port}`;
  const login = proxyLogin(proxy);
  const headers = { host: path, ...(login && { 'proxy-authorization': `Basic ${login}` }) };
  const address = urlToHttpOptions(new URL(proxy.origin));
  return new Promise((resolve, reject) => {
    const request = http.request({ ...address, method: 'CONNECT', path, headers, agent: false });
    request.setTimeout(TUNNEL_TIMEOUT_MS, () => request.destroy(new Error('the proxy gave no answer')));
    request.on('error', reject);
    request.on('connect', ({ statusCode: status = 0 }, socket) => {
      if (status === 200) return resolve(socket.setTimeout(0));
      socket.destroy();
      const isRefusal = status < 500 && status !== 408 && status !== 429;
      reject(Object.assign(new Error(`the proxy answered HTTP ${status}`), isRefusal && { code: PROXY_REFUSED }));
    });
    request.end();
  });
}
