/** Keeps each kind of sketch in state, and sends copies as records to one other key, where they are merged. */
import { type Emit, job, valueState } from 'millrace';
import { Bitmap, Bitmap64, BloomFilter, HyperLogLog } from 'millrace/sketches';
import { capture, feed } from '../../../harness/feed.js';

export type Visits = { page: number; users: number[] };
type Sketches = { ids: Bitmap; wideIds: Bitmap64; about: HyperLogLog; seen: BloomFilter };

export function sketchesOf(users: readonly number[]): Sketches {
  const [about, seen] = [new HyperLogLog({ error: 0.05 }), new BloomFilter({ expected: 1000, error: 0.01 })];
  for (const user of users) {
    about.add(user);
    seen.add(user);
  }
  return { ids: new Bitmap(users), wideIds: new Bitmap64(users.map((user) => BigInt(user) << 30n)), about, seen };
}

export function bytesOf(sketches: Sketches): string[] {
  return Object.values(sketches).map((sketch) => Buffer.from(sketch.toBytes()).toString('base64'));
}

function merged(a: Sketches, b: Sketches): Sketches {
  const { ids, wideIds, about, seen } = a;
  return {
    ids: ids.merge(b.ids),
    wideIds: wideIds.merge(b.wideIds),
    about: about.merge(b.about),
    seen: seen.merge(b.seen),
  };
}

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const pages = flow
    .from('visits', feed<Visits>(root))
    .keyBy('page')
    .process('pages', {
      state: { sketches: valueState<Sketches>() },
      onRecord({ page, users }, { state }, emit: Emit<{ site: number; page: number; sketches: Sketches }>) {
        const sketches = merged(state.sketches.get() ?? sketchesOf([]), sketchesOf(users));
        state.sketches.set(sketches);
        emit({ site: 0, page, sketches: merged(sketchesOf([]), sketches) });
      },
    });
  const bytes = pages.keyBy('site').process('site', {
    state: { ids: valueState<Bitmap>() },
    onRecord({ page, sketches }, { state }, emit: Emit<unknown>) {
      state.ids.set((state.ids.get() ?? new Bitmap()).merge(sketches.ids));
      emit({ page, bytes: bytesOf(sketches), users: state.ids.get()!.size });
    },
  });
  capture(bytes, root, 'out');
  return { latest: pages.keyBy('page').latest('latest') };
});
