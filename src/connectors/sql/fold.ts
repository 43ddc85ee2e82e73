import type { KeyIdentity } from './keys.js';
import { ABSENT, isDelete, type Row, type Slice } from './stored/prepared.js';

export interface Folded {
  /** To be applied first. */
  readonly deletes: readonly Row[];
  readonly writes: readonly Row[];
}

/**
 * One statement cannot change a key twice. This leaves each key at most a delete and a write, which do what its rows
 * would have done one by one. So where checkpoints fall changes no result.
 */
export function fold(slice: Slice, identityOf: KeyIdentity): Folded {
  const { key, rows } = slice;
  if (key.length === 0) return { deletes: [], writes: rows };
  const deletes = new Map<unknown, Row>();
  const writes = new Map<unknown, Row>();
  for (const row of rows) {
    const id = identityOf(row);
    if (isDelete(slice, row)) {
      deletes.set(id, row);
      writes.delete(id);
    } else {
      const earlier = writes.get(id);
      // An upsert leaves the key of an existing row as it is spelled.
      writes.set(id, earlier?.map((cell, i) => (i < key.length || row[i] === ABSENT ? cell : row[i]!)) ?? row);
    }
  }
  return { deletes: [...deletes.values()], writes: [...writes.values()] };
}
