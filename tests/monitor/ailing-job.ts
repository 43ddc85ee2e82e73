/** A live job with one planted problem, or none. Slow code sleeps, so that many of these can share a small machine. */
import { setTimeout } from 'node:timers/promises';
import { count, job, type Sink, type Source, tumbling, valueState } from 'millrace';

export type Problem =
  | 'none'
  | 'silent split'
  | 'silent split and no window'
  | 'late records'
  | 'wrong clock'
  | 'quiet source'
  | 'slow step'
  | 'slow sink'
  | 'slow service'
  | 'hot key'
  | 'slow prepare'
  | 'slow commit'
  | 'growing state'
  | 'endless loop';

interface Visit {
  user: string;
  at: number;
}

const FLOODED: Problem[] = ['slow step', 'slow sink', 'slow service', 'hot key'];
const block = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

function visits(problem: Problem): Source<Visit, number> {
  const userOf = (n: number) =>
    problem === 'growing state' ? `user-${n}` : problem === 'hot key' && n % 10 < 7 ? 'crawler' : `user-${n % 97}`;
  return {
    splits: () => ['east', 'west'],
    async *read(split, from = 0, { signal }) {
      for (let n = from; ; n += 50) {
        const isSilent =
          (problem.startsWith('silent split') && split === 'west') || (problem === 'quiet source' && n > 0);
        if (isSilent || !FLOODED.includes(problem)) await setTimeout(isSilent ? 600_000 : 200, undefined, { signal });
        const isBehind = (problem === 'wrong clock' && split === 'west') || (problem === 'late records' && n > 0);
        const at = Date.now() - (isBehind ? 3_600_000 : 0);
        yield {
          records: Array.from({ length: 50 }, (_, i) => ({ user: userOf(n + i), at })),
          position: n + 50,
          pending: 0,
        };
      }
    },
  };
}

function sink(problem: Problem): Sink<unknown, number> {
  const pause = (when: Problem, ms: number) => (problem === when ? setTimeout(ms, undefined) : undefined);
  return {
    guarantee: 'exactly-once',
    open: () => ({
      write: () => pause('slow sink', 100),
      prepare: async () => (await pause('slow prepare', 2500)) ?? 1,
    }),
    commit: async () => pause('slow commit', 2500),
  };
}

export default job(import.meta.url, (flow, { problem }: { problem: Problem }) => {
  const byUser = flow.from('visits', visits(problem), { time: 'at', disorder: '1s' }).keyBy('user');
  let handled = 0;
  if (problem === 'silent split and no window') byUser.latest('last-visit', { ttl: '1s' });
  else byUser.window(tumbling('1s')).aggregate('per-second', { visits: count() }).to('seconds', sink('none'));
  byUser
    .process('totals', {
      state: { visits: valueState<number>() },
      onRecord({ user }, { state }, emit) {
        state.visits.set((state.visits.get() ?? 0) + 1);
        if ((problem === 'slow step' || problem === 'hot key') && ++handled % 100 === 0) block(10);
        if (problem === 'endless loop') block(Infinity);
        emit(user);
      },
    })
    .mapAsyncBatch('enrich', async (users) => (problem === 'slow service' ? setTimeout(200, users) : users), {
      concurrency: 4,
      size: 100,
      timeout: '1m',
    })
    .to('out', sink(problem));
});
