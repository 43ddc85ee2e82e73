/** Every kind of state, for many keys. */
import { count, type Emit, job, listState, mapState, timer, tumbling } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export interface Item {
  key: string;
  at: number;
}

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const keyed = flow.from('items', feed<Item>(root), { time: 'at' }).keyBy('key');
  const held = keyed.process('hold', {
    state: { list: listState<number>(), map: mapState<number, boolean>(), due: timer() },
    onRecord({ at }, { state }, _emit: Emit<unknown>) {
      state.list.push(at);
      state.map.set(at, true);
      state.due.set(1e6);
    },
    onTimer: (_, { key, state }, emit) =>
      emit([key.key, [...state.list.items], [...state.map].map(([at]) => at).sort((a, b) => a - b)]),
  });
  capture(held, root, 'out');
  const counts = keyed.window(tumbling('1s')).aggregate('count', { n: count() });
  capture(
    counts.map(({ key, start, n }) => [key, start, n]),
    root,
    'counts',
  );
});
