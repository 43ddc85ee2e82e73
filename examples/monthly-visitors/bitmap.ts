// Exact, for ids that are whole numbers. Each site and month is one Roaring bitmap.
import { bitmapDistinct, job, type Stream } from 'millrace';
import { MONTH, report, toRow, type Visit, type Visitors } from './visits.js';

export function bitmap(visits: Stream<Visit>): Stream<Visitors> {
  return visits
    .keyBy('site')
    .window(MONTH)
    .aggregate('visitors', { visitors: bitmapDistinct('user') })
    .map(toRow);
}

export default job(import.meta.url, (flow) => report(flow, bitmap));
