/** What the dashboard answers for a job, which under a standby may not be running yet. */
import { MillraceError, show } from '../base/errors.js';
import { appInternals, type StandbyPhase, standbyPhases } from '../runtime/app-internals.js';
import type { Standby } from '../runtime/standby/standby.js';
import type { App } from '../runtime/start.js';
import { type Reply, text } from './reply.js';
import { type Route, routesOf } from './routes.js';

const WHY_NOT_RUNNING = {
  standby: 'This process is a standby. It runs the job once the process that has its folder stops.',
  starting: 'This process is taking the job over, and is restoring its state.',
  ended: 'This process was a standby, and has not started the job.',
};

export class ServedJob {
  private routes: ReadonlyMap<string, Route> | undefined;

  constructor(private readonly job: App | Standby) {
    if (appInternals.has(job) || standbyPhases.has(job)) return;
    throw new MillraceError(`The dashboard was given ${show(job)} as its job. Give it what \`await start()\` returns.`);
  }

  health(): Reply {
    const phase = phaseOf(this.job);
    if (typeof phase === 'string') return phase === 'ended' ? text(503, 'unhealthy') : text(200, phase);
    return phase.status().healthy ? text(200, 'ok') : text(503, 'unhealthy');
  }

  /** It stays ready through restarts and outages, which the job deals with itself. */
  readiness(): Reply {
    const phase = phaseOf(this.job);
    return hasEnded(this.job) ? text(503, 'ended') : text(200, typeof phase === 'string' ? phase : 'running');
  }

  routeOf(path: string): Route | undefined {
    const phase = phaseOf(this.job);
    if (typeof phase === 'string') {
      // A standby has no metrics. It answers with a comment, since a scrape that failed would count it as down.
      const why = WHY_NOT_RUNNING[phase];
      return () => (path === '/metrics' ? text(200, `# ${why}`) : text(503, why));
    }
    this.routes ??= routesOf(phase, appInternals.get(phase)!);
    return this.routes.get(path);
  }
}

export function hasEnded(job: App | Standby): boolean {
  const phase = phaseOf(job);
  return typeof phase === 'string' ? phase === 'ended' : phase.status().state !== 'running';
}

function phaseOf(job: App | Standby): StandbyPhase {
  return standbyPhases.get(job)?.() ?? (job as App);
}
