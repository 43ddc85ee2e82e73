/** An endless job with evicted state, in which one thing goes wrong on the last worker. */
import { job, valueState } from 'millrace';

export default job(import.meta.url, (flow, { fault }) => {
  const failIf = (name, { worker, workers }) => {
    if (fault !== name || worker !== workers - 1) return;
    if (name === 'exit') process.exit(3);
    if (name !== 'uncaught') throw new Error(`${name} went wrong`);
    setImmediate(() => {
      throw new Error(`${name} went wrong`);
    });
  };
  const source = {
    splits: () => ['a', 'b'],
    *read(_split, _from, context) {
      for (let position = 1; ; position++) {
        if (position === 100) for (const name of ['exit', 'uncaught', 'read']) failIf(name, context);
        yield { records: Array.from({ length: 100 }, (_, i) => ({ key: position * 100 + i })), position };
      }
    },
  };
  const sink = {
    guarantee: 'exactly-once',
    open(context) {
      failIf('open', context);
      return {
        write: async () => failIf('write', context),
        prepare: async () => failIf('prepare', context) ?? 'prepared',
        close: () => failIf('close', context),
      };
    },
    commit: async (_, context) => failIf('commit', context),
  };
  flow
    .from('numbers', source)
    .keyBy('key')
    .process('kept', {
      state: { text: valueState() },
      onRecord(record, { state }, emit) {
        state.text.set('x'.repeat(200));
        emit(record);
      },
    })
    .to('out', sink);
});
