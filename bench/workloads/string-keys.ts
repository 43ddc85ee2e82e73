import { type Emit, job, valueState } from 'millrace';
import { view } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { afterView, NEW_VISITOR, VISITORS, type Visitor, visitDigest } from '../visits.js';

export default job(import.meta.url, (flow, params: Params) => {
  const views = generated(params, (i) => view(i, VISITORS));
  flow
    .from('views', views, timing(params))
    .keyBy('user')
    .process('visitors', {
      state: { visitor: valueState<Visitor>() },
      onRecord(event, { state }, emit: Emit<number>) {
        const before = state.visitor.get() ?? NEW_VISITOR;
        const after = afterView(before, event);
        state.visitor.set(after);
        emit(visitDigest(event.user, before, after));
      },
    })
    .to('digests', digests(params));
});
