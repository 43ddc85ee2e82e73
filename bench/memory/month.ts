/** One calendar month with a key for each event. Each row counts one event, so the digests add up to `events`. */
import { calendar, count, job, sum } from 'millrace';
import { digests, generated, type Params, timing } from '../harness.js';

const MONTH_START = Date.UTC(2024, 0, 1);
const MONTH_MS = 31 * 86_400_000;

export default job(import.meta.url, (flow, params: Params) => {
  const visit = (i: number) => ({
    user: i,
    cents: i & 7,
    ts: MONTH_START + Math.floor((i * MONTH_MS) / params.events),
  });
  flow
    .from('visits', generated(params, visit), timing(params))
    .keyBy('user')
    .window(calendar('month', 'UTC'))
    .aggregate('per-month', { visits: count(), cents: sum('cents') })
    .map(({ visits }) => visits)
    .to('digests', digests(params));
});
