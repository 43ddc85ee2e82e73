/** What an admitted request can ask for. */
import { readFile } from 'node:fs/promises';
import { MillraceError, show } from '../base/errors.js';
import type { AppInternals } from '../runtime/app-internals.js';
import type { App } from '../runtime/start.js';
import { json, type Reply, text } from './reply.js';

export type Route = (query: URLSearchParams) => Reply | Promise<Reply>;

const DEFAULT_ROWS = 50;
const MOST_ROWS = 200;
/** Reading state takes time from the job. */
const MOST_STATE_QUERIES = 2;
/** Proxies give up on an answer that takes much longer. */
const LONGEST_WAIT_MS = 30_000;
const MOST_WAITING = 64;

export function routesOf(app: App, job: AppInternals): ReadonlyMap<string, Route> {
  let stateQueries = 0;
  let waiting = 0;

  const snapshot = (): Reply =>
    json({ name: job.name, startedAt: job.startedAt, now: Date.now(), status: app.status() });

  /** A process often exits with its job, so only a request that is already waiting learns how the job ended. */
  async function status(query: URLSearchParams): Promise<Reply> {
    const waitMs = Number(query.get('wait') ?? 0);
    if (!(waitMs >= 0 && waitMs <= LONGEST_WAIT_MS)) {
      return text(400, `wait is ${show(query.get('wait'))}. Give it milliseconds, up to ${LONGEST_WAIT_MS}.`);
    }
    if (waitMs === 0 || app.status().state !== 'running') return snapshot();
    if (waiting >= MOST_WAITING) return text(429, 'Too many requests are waiting. Ask without `wait`.');
    waiting++;
    await job.ended.wait(waitMs);
    waiting--;
    return { ...snapshot(), endsConnection: true };
  }

  async function readState(read: () => Promise<unknown>): Promise<Reply> {
    if (stateQueries >= MOST_STATE_QUERIES) {
      return text(429, 'Other state queries are still running. Try again in a moment.', { 'retry-after': '1' });
    }
    stateQueries++;
    try {
      return json(await read());
    } catch (error) {
      if (error instanceof MillraceError) return text(409, error.message);
      throw error;
    } finally {
      stateQueries--;
    }
  }

  function statePage(query: URLSearchParams): Reply | Promise<Reply> {
    const step = query.get('step');
    if (step === null) return text(400, 'Name a step with ?step=ID. api/state lists those that have state.');
    const limit = Number(query.get('limit') ?? DEFAULT_ROWS);
    if (!Number.isInteger(limit) || limit < 1 || limit > MOST_ROWS) {
      return text(400, `limit is ${show(query.get('limit'))}. Give it a whole number from 1 to ${MOST_ROWS}.`);
    }
    const key = query.getAll('key').map((field) => (field === '' ? null : field));
    return readState(() => job.statePage({ step, key, after: query.get('after') ?? undefined, limit }));
  }

  function history(query: URLSearchParams): Reply {
    const since = Number(query.get('since') ?? 0);
    if (Number.isNaN(since)) return text(400, `since is ${show(query.get('since'))}. Give it epoch milliseconds.`);
    return json(job.history().filter(({ at }) => at > since));
  }

  return new Map<string, Route>([
    ['/', asset('index.html', 'text/html')],
    ['/page.js', asset('page.js', 'text/javascript')],
    ['/page.css', asset('page.css', 'text/css')],
    ['/icon.svg', asset('icon.svg', 'image/svg+xml')],
    ['/metrics', () => ({ code: 200, type: 'text/plain; version=0.0.4; charset=utf-8', body: app.metrics() })],
    ['/api/status', status],
    ['/api/history', history],
    ['/api/state', () => readState(() => job.stateOverview())],
    ['/api/state/rows', statePage],
  ]);
}

function asset(name: string, type: string): Route {
  // The build may put this code in any folder that is directly under `dist/`.
  const file = new URL(`../dashboard/page/${name}`, import.meta.url);
  return async () => ({ code: 200, type: `${type}; charset=utf-8`, body: await readFile(file) });
}
