/** A source that never pauses, of which only the first records get through to a shuffle. */
import { job, type Source } from 'millrace';
import { capture } from '../../../harness/feed.js';

export const PASSING = 20;

const endless: Source<{ id: number }, number> = {
  splits: () => ['ids'],
  *read() {
    for (let id = 0; ; id += 100)
      yield { records: Array.from({ length: 100 }, (_, i) => ({ id: id + i })), position: id };
  },
};

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const passed = flow
    .from('ids', endless)
    .filter(({ id }) => id < PASSING)
    .keyBy('id')
    .process<number>('pass', { onRecord: ({ id }, _, emit) => void emit(id) });
  capture(passed, root, 'out');
});
