/** How a retrying connector reports an outage to its job. A diagnostics channel reaches every copy of this module. */
import { channel } from 'node:diagnostics_channel';

interface OutageNews {
  readonly id: symbol;
  /** Undefined once the outage is over. */
  readonly problem: string | undefined;
}

const NEWS = channel('millrace.outage');

export function reportOutage(id: symbol, problem: string | undefined): void {
  NEWS.publish({ id, problem } satisfies OutageNews);
}

/** Returns a function that lists the problems of this thread's current outages. */
export function watchOutages(): () => string[] {
  const outages = new Map<symbol, string>();
  NEWS.subscribe((news) => {
    const { id, problem } = news as OutageNews;
    if (problem === undefined) outages.delete(id);
    else outages.set(id, problem);
  });
  return () => [...new Set(outages.values())];
}
