import type { ReadRequest } from '../contracts.js';
import type { Row } from '../types.js';
import { foldOf } from './aggregate.js';
import { type AnyTable, type Records, through, updatesOf } from './steps.js';

/**
 * The updates of a table of the job, from its first row on. Its own changes will not do: a query that is added later
 * would be told to take back rows that it never had. Groups are built from a table's stored rows, and built again
 * when those are migrated, so each row is made a group of its own.
 */
export function updatesOfCopy(table: AnyTable, key: readonly string[], { id, columns }: ReadRequest): Records {
  const used = (row: unknown): Row => {
    const own: Row = {};
    for (const { name } of columns) own[name] = (row as Row)[name];
    return own;
  };
  const only = {
    init: () => null,
    add: (_: unknown, row: unknown) => row,
    merge: (_: unknown, row: unknown) => row,
    retract: () => null,
    result: (row: unknown) => row,
  };
  const copy = table
    .groupBy(...(key as never[]))
    .aggregate(id, { '#row': foldOf('row', used, only) }, { spreadBy: key.length });
  return through(
    updatesOf(copy as unknown as AnyTable),
    'map',
    id,
    ({ before, after }: Record<string, Row | undefined>) => ({ before: before?.['#row'], after: after?.['#row'] }),
  );
}
