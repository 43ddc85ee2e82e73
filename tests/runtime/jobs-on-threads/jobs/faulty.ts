/** One callback, named by `at`, throws or returns a promise when it meets the value 13. */
import { join } from 'node:path';
import { csv, fold, job, sum, tumbling } from 'millrace';
import { capture } from '../../../harness/feed.js';
import type { Event } from '../model.js';

export interface Params {
  at: 'time' | 'map' | 'filter' | 'flatMap' | 'onRecord' | 'sum' | 'add' | 'result';
  fault: 'throw' | 'promise';
}

export default job(import.meta.url, (flow, { root, at, fault }: Params & { root: string }) => {
  function checked<T>(callback: Params['at'], value: number, result: T): T {
    if (callback !== at || value !== 13) return result;
    if (fault === 'throw') throw new RangeError('unlucky');
    return Promise.reject(new Error('nobody waits for this')) as T;
  }
  const file = csv(join(root, 'a.csv'), { id: 'int', key: 'string', value: 'int', at: 'time:ms' });
  const keyed = flow
    .from('events', file, { time: (event) => checked('time', event.value, event.at) })
    .map((event) => checked('map', event.value, event))
    .filter((event) => checked('filter', event.value, true))
    .flatMap((event) => checked('flatMap', event.value, [event]))
    .keyBy('key');
  keyed.process('each', { onRecord: (event) => checked('onRecord', event.value, undefined) });
  const windowed = keyed.window(tumbling('1m'));
  windowed.aggregate('summed', { total: sum((event) => checked('sum', event.value, 1)) });
  const last = fold({
    init: () => 0,
    add: (_, { value }: Event) => checked('add', value, value),
    merge: (_, b) => b,
    result: (value) => checked('result', value, value),
  });
  capture(windowed.aggregate('folded', { last }), root, 'out');
});
