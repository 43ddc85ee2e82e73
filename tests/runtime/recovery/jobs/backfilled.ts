/** Finite inputs, to which later runs add, into whichever step `has` names. */
import { join } from 'node:path';
import { count, distinct, type Emit, job, jsonl, type Stream, session, timer, tumbling } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export interface Params {
  has: 'window' | 'distinct' | 'session' | 'join' | 'timer' | 'event order' | 'ttl';
  /** Without it, the source is a feed, whose splits are dealt out to the workers. */
  isFiles?: boolean;
  hasLive?: boolean;
}

export type Visit = { user: string; at: number };

export default job(import.meta.url, (flow, { root, has, isFiles, hasLive }: Params & { root: string }) => {
  const source = isFiles ? jsonl<Visit>(join(root, '*.jsonl')) : feed<Visit>(root);
  let all: Stream<Visit> = flow.from('history', source, { time: 'at' });
  if (hasLive) all = all.union(flow.from('live', feed<Visit>(join(root, 'live')), { time: 'at' }));
  const visits = all.keyBy('user');
  const steps: Record<Params['has'], () => Stream<unknown>> = {
    window: () => visits.window(tumbling('1s')).aggregate('step', { n: count() }, (row) => [[row.start, row.n]]),
    distinct: () =>
      visits.window(tumbling('1s')).aggregate('step', { n: distinct('at') }, (row) => [[row.start, row.n]]),
    session: () => visits.window(session('500ms')).aggregate('step', { n: count() }, (row) => [[row.start, row.n]]),
    join: () => visits.intervalJoin('step', visits, { from: '1ms', to: '500ms' }, (a, b) => [a.at, b.at]),
    timer: () =>
      visits.process('step', {
        state: { silence: timer() },
        onRecord: ({ at }, { state }) => state.silence.set(at + 500),
        onTimer: ({ at }, _, emit: Emit<unknown>) => emit([at]),
      }),
    'event order': () =>
      visits
        .latest('step', { order: 'event' })
        .changes()
        .map(({ at }) => [at]),
    ttl: () =>
      visits
        .aggregate('step', { n: count() }, { ttl: '1s' })
        .changes()
        .map(({ user, at, after }) => [user, at, after?.n ?? 0]),
  };
  capture(steps[has](), root, 'out');
});
