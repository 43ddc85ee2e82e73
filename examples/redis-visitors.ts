// Monthly visitors as Redis bitmaps: one key for each site and month, and one bit for each user.
import { Redis } from 'ioredis';
import { calendar, csv, job, stdout } from 'millrace';

const MONTH = calendar('month', 'Europe/Berlin');
const KEEP_SECONDS = 400 * 24 * 60 * 60;

export default job(import.meta.url, (flow, { redisUrl }: { redisUrl: string }) => {
  // Every thread builds the job, so this connects only where it is first used.
  const client = new Redis(redisUrl, { lazyConnect: true });
  // Its calls reject too, which is how the job hears of it.
  client.on('error', () => {});

  flow
    .from('visits', csv('visits.csv', { site: 'string', user: 'int', at: 'time' }))
    .map(({ site, user, at }) => ({ site, user, month: MONTH.label(at) }))
    .mapAsyncBatch(
      'mark',
      async (visits) => {
        const keys = visits.map(({ site, month }) => `visitors:${site}:${month}`);
        const [before] = await Promise.all([
          Promise.all(visits.map(({ user }, i) => client.setbit(keys[i]!, user, 1))),
          // From now, and not from the month's end: for old visits that would be past, and would delete the key.
          Promise.all([...new Set(keys)].map((key) => client.expire(key, KEEP_SECONDS))),
        ]);
        return visits.map((visit, i) => ({ ...visit, isNew: before[i] === 0 }));
      },
      { size: 500, concurrency: 4, timeout: '5s', retries: 5 },
    )
    // A retry or a restart finds its bits already set, so this misses some. The bitmaps themselves stay exact.
    .filter(({ isNew }) => isNew)
    .map(({ site, month, user }) => ({ site, month, user }))
    .to('newcomers', stdout());
});
