/** A job as it was, or with one change made to it. */
import { count, type Emit, job, max, tumbling, valueState } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export interface Params {
  change?: 'window size' | 'aggregate' | 'key' | 'step id' | 'source id' | 'state name' | 'added state';
}

export default job(import.meta.url, (flow, { root, change }: Params & { root: string }) => {
  const source = feed<{ key: string; at: number }>(root);
  const events = flow.from(change === 'source id' ? 'renamed' : 'events', source, { time: 'at' });
  events
    .keyBy(change === 'key' ? 'at' : 'key')
    .window(tumbling(change === 'window size' ? '2m' : '1m'))
    .aggregate(change === 'step id' ? 'renamed' : 'per-minute', { n: change === 'aggregate' ? max('at') : count() });
  const name = change === 'state name' ? 'renamed' : 'seen';
  const names = change === 'added state' ? ['added', name] : [name];
  const numbers = events.keyBy('key').process('numbered', {
    state: Object.fromEntries(names.map((each) => [each, valueState<number>()])),
    onRecord(_, { state }, emit: Emit<number>) {
      const seen = state[name]!;
      seen.set((seen.get() ?? 0) + 1);
      emit(seen.get()!);
    },
  });
  capture(numbers, root, 'out');
});
