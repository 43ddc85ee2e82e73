import { type Emit, job, valueState } from 'millrace';
import { hash, textHash } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { passingView } from '../wide/events.js';

export default job(import.meta.url, (flow, params: Params) => {
  flow
    .from('views', generated(params, passingView), timing(params))
    .keyBy('user')
    .process('first-seen', {
      state: { seen: valueState<boolean>({ ttl: '1m' }) },
      onRecord({ user }, { state }, emit: Emit<number>) {
        if (state.seen.get()) return;
        state.seen.set(true);
        emit(hash(textHash(user), 0, 0, 0));
      },
    })
    .to('digests', digests(params));
});
