/** Each key sets or cancels a timer on either clock. */
import { type Emit, job, timer } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export interface Order {
  key: number;
  at: number;
  set?: { event?: number; wall?: number };
  cancel?: boolean;
}

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const fired = flow
    .from('orders', feed<Order>(root), { time: 'at' })
    .keyBy('key')
    .process('alarms', {
      state: { event: timer(), wall: timer({ clock: 'wall' }) },
      onRecord({ set, cancel }, { state }, _emit: Emit<unknown[]>) {
        for (const name of ['event', 'wall'] as const) {
          if (set?.[name] !== undefined) state[name].set(set[name]);
          if (cancel) state[name].clear();
        }
      },
      onTimer: ({ name }, { key }, emit) => void emit([name, key.key]),
    });
  capture(fired, root, 'out');
});
