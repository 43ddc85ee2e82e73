/** A daily count and two running counts of each key, as they were or with one edit. */
import { calendar, count, type Emit, job, listState, type Stream, tumbling, valueState } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export interface Params {
  edit?: 'key' | 'window' | 'zone' | 'step removed' | 'state removed' | 'version' | 'sink removed';
}

export default job(import.meta.url, (flow, { root, edit }: Params & { root: string }) => {
  const events = flow.from('events', feed<{ key: number; twin: number; at: number }>(root), { time: 'at' });
  const day = edit === 'window' ? tumbling('1d') : calendar('day', edit === 'zone' ? 'Asia/Tokyo' : 'Europe/Berlin');
  const list = listState<string>({ version: edit === 'version' ? 1 : 0 });
  let rows: Stream<unknown> = events.keyBy('key').process('counts', {
    state: { value: valueState<number>(), ...(edit !== 'state removed' && { list }) } as {
      value: ReturnType<typeof valueState<number>>;
      list: typeof list;
    },
    onRecord({ key }, { state }, emit: Emit<unknown[]>) {
      state.value.set((state.value.get() ?? 0) + 1);
      state.list?.push('x'.repeat(6000));
      emit([key, state.value.get(), state.list?.size]);
    },
  });
  if (edit !== 'step removed') {
    const daily = events.keyBy(edit === 'key' ? 'twin' : 'key').window(day);
    rows = rows.union(daily.aggregate('daily', { n: count() }, ({ n }) => [['daily', n]]));
  }
  if (edit !== 'sink removed') capture(rows, root, 'out');
});
