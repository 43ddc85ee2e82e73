// The users of the last 30 days, whenever their number changes. Here a TTL of 30 days is the very definition.
import { count, job, type Stream } from 'millrace';
import { report, type Visit } from './visits.js';

export interface Actives {
  site: string;
  since: string;
  visitors: number;
}

export function rolling(visits: Stream<Visit>): Stream<Actives> {
  return visits
    .keyBy('site', 'user')
    .latest('last-visits', { ttl: '30d', order: 'event' })
    .groupBy('site')
    .aggregate('actives', { visitors: count() })
    .changes()
    .filter(({ before, after }) => before?.visitors !== after?.visitors)
    .map(({ site, at, after }) => ({ site, since: new Date(at).toISOString(), visitors: after?.visitors ?? 0 }));
}

export default job(import.meta.url, (flow) => report(flow, rolling));
