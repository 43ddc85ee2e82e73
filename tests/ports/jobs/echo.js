/** Numbers each key's pushed records, for the hosts beside it. A record may make it throw. */
import { job, valueState } from 'millrace';

export default job(import.meta.url, (flow) => {
  const input = flow.input('in');
  const numbered = input.keyBy('key').process('number', {
    state: { seen: valueState() },
    onRecord({ key, id, isBad }, { state }, emit) {
      if (isBad) throw new Error('the record is bad');
      state.seen.set((state.seen.get() ?? 0) + 1);
      emit({ key, id, nth: state.seen.get() });
    },
  });
  return { input, output: numbered.output('out'), latest: numbered.keyBy('key').latest('latest') };
});
