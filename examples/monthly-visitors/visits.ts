// What every method in this folder takes and gives, and the job around it.
import { fileURLToPath } from 'node:url';
import { calendar, csv, type Flow, type SourceStream, type Stream, stdout } from 'millrace';

export interface Visit {
  site: string;
  user: number;
  at: number;
}

export interface Visitors {
  site: string;
  month: string;
  visitors: number;
}

export const MONTH = calendar('month', 'Europe/Berlin');

export const TIMING = { time: 'at', disorder: '1m' } as const;

export function toRow({ site, start, visitors }: { site: string; start: number; visitors: number }): Visitors {
  return { site, month: MONTH.label(start), visitors };
}

/** Prints what `method` makes of the visits beside this file. A test pushes to `visits`, and takes from `rows`. */
export function report<Row>(
  flow: Flow,
  method: (visits: Stream<Visit>) => Stream<Row>,
): { visits: SourceStream<Visit>; rows: Stream<Row> } {
  const path = fileURLToPath(new URL('visits.csv', import.meta.url));
  const visits = flow.from('visits', csv(path, { site: 'string', user: 'int', at: 'time' }), TIMING);
  const rows = method(visits);
  rows.to('screen', stdout());
  return { visits, rows };
}
