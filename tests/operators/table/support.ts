import { expect } from 'vitest';

/** The rows that a table's changes add up to. Each change must start from the row that the one before it left. */
export function replayed<Change extends { before: unknown; after: unknown }>(
  changes: readonly Change[],
  nameOf: (change: Change) => string,
): Map<string, Change['after']> {
  const rows = new Map<string, Change['after']>();
  for (const change of changes) {
    expect(change.before).toEqual(rows.get(nameOf(change)));
    if (change.after === undefined) rows.delete(nameOf(change));
    else rows.set(nameOf(change), change.after);
  }
  return rows;
}
