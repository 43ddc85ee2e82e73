/** Compiled, never run. */
import {
  count,
  csv,
  type Emit,
  fold,
  job,
  jsonl,
  max,
  mean,
  min,
  type Reject,
  type Stream,
  sum,
  tumbling,
  valueState,
} from 'millrace';

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
type Of<S> = S extends Stream<infer T> ? T : never;
type Row = { id: string; n: number; nil: string | null; at: number };

job('x', (flow) => {
  const rows = flow.from('rows', jsonl<Row>('f'), { time: 'at' });
  true satisfies Same<Of<typeof rows>, Row>;
  true satisfies Same<Of<typeof flow.rejects>, Reject>;
  false satisfies Same<Of<typeof rows>, Partial<Row>>;

  const untyped = flow.from('untyped', jsonl('f'));
  true satisfies Same<Of<typeof untyped>, unknown>;

  const cells = flow.from('cells', csv('f', { a: 'string', b: 'int?', c: 'bigint', d: 'boolean', e: 'time:s' }));
  true satisfies Same<Of<typeof cells>, { a: string; b: number | null; c: bigint; d: boolean; e: number }>;

  const present = rows.map((row) => row.nil).filter((nil) => nil !== null);
  true satisfies Same<Of<typeof present>, string>;
  const mixed = present.union(rows.flatMap((row) => new Set([row.n])));
  true satisfies Same<Of<typeof mixed>, string | number>;

  const windowed = rows.keyBy('id').window(tumbling('1m'));
  const totals = windowed.aggregate('totals', { c: count(), t: sum((row) => row.n * 2) });
  true satisfies Same<
    Of<typeof totals>,
    { id: string; start: number; end: number; final: boolean; c: number; t: number; _partial?: string[] }
  >;

  const others = rows
    .keyBy('id', 'n')
    .window(tumbling('1m'))
    .aggregate('others', {
      low: min('at'),
      high: max('at'),
      middle: mean('at'),
      ids: fold({
        init: (): string[] => [],
        add: (ids, row) => [...ids, row.id],
        merge: (a, b) => [...a, ...b],
        result: (ids) => ids.join(),
      }),
    });
  true satisfies Same<
    Of<typeof others>,
    {
      _partial?: string[];
      id: string;
      n: number;
      start: number;
      end: number;
      final: boolean;
      low: number;
      high: number;
      middle: number;
      ids: string;
    }
  >;

  const annotated = rows.keyBy('id').process('annotated', {
    state: { v: valueState<number>() },
    onRecord(row, { key, state }, emit: Emit<string>) {
      const value = state.v.get();
      true satisfies Same<typeof row, Row>;
      true satisfies Same<typeof key, { id: string }>;
      true satisfies Same<typeof value, number | undefined>;
      emit('a');
    },
  });
  true satisfies Same<Of<typeof annotated>, string>;

  const bare = rows.keyBy('id').process('bare', {
    onRecord(row, _context, emit) {
      emit(row);
      // @ts-expect-error another type than the records' needs an annotation
      emit('a');
    },
  });
  true satisfies Same<Of<typeof bare>, Row>;

  const yielded = rows.keyBy('id').process('yielded', {
    *onRecord(row) {
      yield { double: row.n * 2 };
    },
  });
  true satisfies Same<Of<typeof yielded>, { double: number }>;
});

/** A function that takes any stream takes a narrower one. */
export const widened = (numbers: Stream<number>): Stream<unknown> => numbers;
export const narrowed = (wide: Stream<{ a: number; b: number }>): Stream<{ a: number }> => wide;
