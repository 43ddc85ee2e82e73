/** Converts a source's records inside the source, where each split has its own watermark. */
import type { Read, Source } from '../../../contracts/connector.js';
import type { Row } from '../../types.js';

/** A record for which `rowOf` gives undefined is skipped. */
export function rowSource<T>(source: Source<T>, rowOf: (record: T) => Row | undefined): Source<Row> {
  const converted = (read: Read<T, unknown>): Read<Row, unknown> => {
    const [records, indexes]: [Row[], number[]] = [[], []];
    for (let index = 0; index < read.records.length; index++) {
      const row = rowOf(read.records[index]!);
      if (row === undefined) continue;
      records.push(row);
      indexes.push(index);
    }
    return { ...read, records, ...(read.locate && { locate: (index: number) => read.locate!(indexes[index]!) }) };
  };
  return {
    ...(source.reconcile && { reconcile: source.reconcile.bind(source) }),
    ...(source.size && { size: source.size.bind(source) }),
    ...(source.committed && { committed: source.committed.bind(source) }),
    ...(source.retainedBytes && { retainedBytes: source.retainedBytes.bind(source) }),
    ...(source.isReadInOrder && { isReadInOrder: true }),
    splits: source.splits.bind(source),
    read(split, from, context) {
      const reads = source.read(split, from, context);
      return Symbol.asyncIterator in reads ? eachAwaited(reads, converted) : each(reads, converted);
    },
  };
}

function* each<T, U>(items: Iterable<T>, convert: (item: T) => U): Generator<U> {
  for (const item of items) yield convert(item);
}

async function* eachAwaited<T, U>(items: AsyncIterable<T>, convert: (item: T) => U): AsyncGenerator<U> {
  for await (const item of items) yield convert(item);
}
