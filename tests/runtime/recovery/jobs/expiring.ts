/** A value, a list and a map for each key, with or without a TTL. A record writes to all three, or reads them. */
import { type Emit, job, listState, mapState, valueState } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export interface Params {
  ttl: '2m' | undefined;
  padBytes: number;
}

export interface Visit {
  key: number;
  at: number;
  /** How many list items and map entries to write. Without it the record reads. */
  writes?: number;
}

export default job(import.meta.url, (flow, { root, ttl, padBytes }: Params & { root: string }) => {
  const options = ttl === undefined ? {} : { ttl };
  const visits = flow.from('visits', feed<Visit>(root), { time: 'at' });
  const reads = visits.keyBy('key').process('kept', {
    state: {
      value: valueState<string>(options),
      list: listState<number>(options),
      map: mapState<number, number>(options),
    },
    onRecord({ key, at, writes }, { state }, emit: Emit<number[]>) {
      if (writes === undefined) {
        const items = [...state.list.items];
        emit([key, at, state.value.get() === undefined ? 0 : 1, items.length, state.list.size, [...state.map].length]);
        return;
      }
      state.value.set('x'.repeat(padBytes));
      for (let i = 0; i < writes; i++) {
        state.list.push(i);
        state.map.set(i, i);
      }
    },
  });
  capture(reads, root, 'out');
  return { visits };
});
