import { ABSENT, isDelete, type Row, type Slice } from './prepared.js';

export interface Folded {
  /** To be applied first. */
  readonly deletes: readonly Row[];
  readonly writes: readonly Row[];
}

/**
 * One statement cannot change a key twice. This leaves each key at most a delete and a write, which do what its rows
 * would have done one by one. So where checkpoints fall changes no result.
 */
export function fold(slice: Slice): Folded {
  const { key, rows } = slice;
  if (key.length === 0) return { deletes: [], writes: rows };
  const deletes = new Map<unknown, Row>();
  const writes = new Map<unknown, Row>();
  for (const row of rows) {
    const id = key.length === 1 ? row[0] : JSON.stringify(row.slice(0, key.length));
    if (isDelete(slice, row)) {
      deletes.set(id, row);
      writes.delete(id);
    } else {
      const earlier = writes.get(id);
      writes.set(id, earlier === undefined ? row : row.map((cell, i) => (cell === ABSENT ? earlier[i]! : cell)));
    }
  }
  return { deletes: [...deletes.values()], writes: [...writes.values()] };
}
