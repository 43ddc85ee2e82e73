/** A slow step between a `mapAsync` and a sink, both of which are answered at once. */
import { setImmediate } from 'node:timers/promises';
import { job, type Source } from 'millrace';

const numbers: Source<{ n: number }, number> = {
  splits: () => ['only'],
  *read(_, from = 0) {
    for (let n = from; ; n += 100) {
      yield { records: Array.from({ length: 100 }, (_, i) => ({ n: n + i })), position: n + 100 };
    }
  },
};
const never = new Int32Array(new SharedArrayBuffer(4));

export default job(import.meta.url, (flow) => {
  flow
    .from('numbers', numbers)
    .mapAsync('quick', (record) => setImmediate(record), { concurrency: 8, timeout: '1m' })
    .keyBy('n')
    .process('slow', {
      onRecord(record, _, emit) {
        Atomics.wait(never, 0, 0, 2);
        emit(record);
      },
    })
    .to('out', { guarantee: 'at-least-once', open: () => ({ write: () => setImmediate() }) });
});
