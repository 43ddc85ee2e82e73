import { type Emit, job, valueState } from 'millrace';
import { hash, textHash } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { span } from '../shape.js';
import { passingViewsOf } from '../wide/events.js';

export default job(import.meta.url, (flow, params: Params) => {
  flow
    .from('views', generated(params, passingViewsOf(params)), timing(params))
    .keyBy('user')
    .process('first-seen', {
      state: { seen: valueState<boolean>({ ttl: span(params, 60_000) }) },
      onRecord({ user }, { state }, emit: Emit<number>) {
        if (state.seen.get()) return;
        state.seen.set(true);
        emit(hash(textHash(user), 0, 0, 0));
      },
    })
    .to('digests', digests(params));
});
