/** Keeps each key's running total, and deletes it whenever that is a multiple of five. */
import { job, sum } from 'millrace';
import { redis } from 'millrace/redis';
import { events } from './events.js';

export default job(import.meta.url, (flow) => {
  flow
    .from('events', events)
    .mapAsync('double', async (event) => ({ ...event, value: 2 * event.value }), { concurrency: 8, timeout: '1m' })
    .keyBy('key')
    .aggregate('totals', { total: sum('value') })
    .changes()
    .to(
      'redis',
      redis({
        url: process.env.REDIS_URL!,
        key: ({ key }) => `total:${key}`,
        value: ({ after }) => (after!.total % 5 === 0 ? null : `${after!.total}`),
      }),
    );
});
