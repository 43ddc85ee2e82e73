import { type Emit, type Keyed, type Stream, valueState } from 'millrace';

/** Counts each key's records in a value state, and emits one result for every record. */
export function runningCount<T, K extends readonly string[], U>(
  records: Keyed<T, K>,
  resultOf: (record: T, count: number) => U,
): Stream<U> {
  return records.process('count', {
    state: { seen: valueState<number>() },
    onRecord(record, { state }, emit: Emit<U>) {
      const count = (state.seen.get() ?? 0) + 1;
      state.seen.set(count);
      emit(resultOf(record, count));
    },
  });
}
