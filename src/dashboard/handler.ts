/** The dashboard as a request handler. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { checkOptions } from '../base/check.js';
import { MillraceError, placed, show } from '../base/errors.js';
import type { Standby } from '../runtime/standby/standby.js';
import type { App } from '../runtime/start.js';
import { Access } from './access.js';
import { type Reply, send, text } from './reply.js';
import { ServedJob } from './served-job.js';

/** For a dashboard in a server of your own. Other machines are answered only with `token` or `externalAuth`. */
export interface DashboardOptions {
  /** The path that it is mounted at, such as `'/admin/job'`. Express cuts that off itself, and needs none. */
  base?: string | undefined;
  /** The secret that every route but `health` and `ready` asks for. Without one, only requests to a loopback address are answered. */
  token?: string | undefined;
  /** Names that the Host header may have, beside loopback names and the address that a request came to. */
  allowedHosts?: readonly string[] | undefined;
  /** Says that your server authenticates each request first, so those from other machines need no token. */
  externalAuth?: boolean | undefined;
}

/** A handler for your own server, which answers every request that it is given. It changes nothing in the job. */
export function dashboard(
  app: App | Standby,
  options: DashboardOptions = {},
): (request: IncomingMessage, response: ServerResponse) => void {
  const job = new ServedJob(app);
  checkOptions('dashboard', options, ['base', 'token', 'allowedHosts', 'externalAuth']);
  const base = checkBase(options.base);
  const access = new Access(options);

  async function answer(request: IncomingMessage & { originalUrl?: string }): Promise<Reply> {
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      return text(405, 'The dashboard is read-only. Use GET or HEAD.', { allow: 'GET, HEAD' });
    }
    // Express cuts the mount's path from `url`, and keeps the whole in `originalUrl`.
    const asked = partsOf(request.originalUrl ?? request.url);
    const path = base === '' ? partsOf(request.url).path : below(base, asked.path);
    // A probe has no token, and names the pod as its host.
    if (path === '/health') return job.health();
    if (path === '/ready') return job.readiness();

    const query = new URLSearchParams(asked.search);
    const offered = path === '/' ? (query.get('token') ?? undefined) : undefined;
    if (path === '/' && !asked.path.endsWith('/')) {
      // The page's own addresses are relative. So is this one, which therefore cannot lead to another site.
      const location = `./${encodeURI(asked.path.split('/').at(-1)!).replaceAll('%25', '%')}/${asked.search}`;
      return text(307, 'The address ends with a slash.', { location });
    }
    const refusal = access.refusalOf(request, offered);
    if (refusal !== undefined) return refusal;
    if (offered !== undefined) return access.signIn(request);
    const route = path === undefined ? undefined : job.routeOf(path);
    return route?.(query) ?? text(404, 'The dashboard has no such route. If it is mounted under a path, set `base`.');
  }

  return (request, response) => {
    answer(request)
      .catch((error: unknown) => text(500, `The dashboard could not answer. ${placed(error, {}).problem}`))
      .then((reply) => send(response, reply))
      // No request may end the process that runs the job.
      .catch(() => response.destroy());
  };
}

function partsOf(url: string = '/'): { path: string; search: string } {
  const end = url.includes('?') ? url.indexOf('?') : url.length;
  return { path: url.slice(0, end), search: url.slice(end) };
}

function below(base: string, path: string): string | undefined {
  return `${path}/`.startsWith(`${base}/`) ? path.slice(base.length) || '/' : undefined;
}

/** Returns it as a request spells it, without a slash at its end. */
function checkBase(base: unknown = '/'): string {
  if (typeof base === 'string' && /^\/(?!\/)[^?#\\]*$/.test(base)) {
    return new URL(base, 'http://localhost').pathname.replace(/\/+$/, '');
  }
  throw new MillraceError(`\`base\` is ${show(base)}. Give it a path that starts with a slash, such as '/admin/job'.`);
}
