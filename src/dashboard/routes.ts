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

export function routesOf(app: App, job: AppInternals): ReadonlyMap<string, Route> {
  let stateQueries = 0;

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
    return readState(() =>
      job.statePage({ step, key: query.getAll('key'), after: query.get('after') ?? undefined, limit }),
    );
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
    ['/api/status', () => json({ name: job.name, startedAt: job.startedAt, now: Date.now(), status: app.status() })],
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
