/** How a retrying connector reports an outage to its job. A diagnostics channel reaches every copy of this module. */
import { channel } from 'node:diagnostics_channel';

interface OutageNews {
  readonly id: symbol;
  /** Undefined once the outage is over. */
  readonly problem: string | undefined;
  /** The signal of the job's attempt that waits for the service. */
  readonly owner: AbortSignal | undefined;
}

const NEWS = channel('millrace.outage');

export function reportOutage(id: symbol, problem: string | undefined, owner?: AbortSignal): void {
  NEWS.publish({ id, problem, owner } satisfies OutageNews);
}

/**
 * Returns a function that lists the problems of this thread's current outages. The main thread may serve several jobs,
 * so there it is given an attempt's signal, and lists only that attempt's outages until the signal aborts.
 */
export function watchOutages(signal?: AbortSignal): () => string[] {
  const outages = new Map<symbol, string>();
  const note = (news: unknown): void => {
    const { id, problem, owner } = news as OutageNews;
    if (problem === undefined) outages.delete(id);
    else if (signal === undefined || owner === signal) outages.set(id, problem);
  };
  NEWS.subscribe(note);
  signal?.addEventListener('abort', () => NEWS.unsubscribe(note));
  return () => [...new Set(outages.values())];
}
