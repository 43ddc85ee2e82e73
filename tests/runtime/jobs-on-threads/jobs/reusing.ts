/** Changes one object for each record, instead of making a new one. */
import { job } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const reused = { key: 0 };
  const keys = flow
    .from('keys', feed<number>(root))
    .map((key) => Object.assign(reused, { key }))
    .keyBy('key')
    .process('each', { state: {}, onRecord: ({ key }, _, emit) => emit(key) });
  capture(keys, root, 'out');
});
