/** A window and a timer on records that have no time of their own. */
import { count, type Emit, job, timer, tumbling } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export const PERIOD_MS = 200;

export interface Params {
  time: 'ingestion' | 'wall';
}

export type Firing = { key: string; setAt: number; at: number; now: number };

export default job(import.meta.url, (flow, { root, time }: Params & { root: string }) => {
  const clock = time === 'wall' ? 'wall' : 'event';
  const options = time === 'wall' ? {} : { time: { clock: time } };
  const keyed = flow.from('events', feed<{ key: string }>(root), options).keyBy('key');
  capture(keyed.window(tumbling(`${PERIOD_MS}ms`), { clock }).aggregate('counts', { count: count() }), root, 'out');
  const firings = keyed.process('remind', {
    state: { reminder: timer<number>({ clock }) },
    onRecord(_event, context, _emit: Emit<Firing>) {
      const setAt = clock === 'wall' ? context.now : context.time;
      context.state.reminder.set(setAt + PERIOD_MS, setAt);
    },
    onTimer({ tag, at }, { key, now }, emit) {
      emit({ ...key, setAt: tag, at, now });
    },
  });
  capture(firings, root, 'firings');
});
