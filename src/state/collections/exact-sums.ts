import { MillraceError } from '../../base/errors.js';
import type { Key } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';
import { ObjectFormat } from '../rows/object-format.js';

/** The only column holds the whole residue, unless the row has a `Residue` as its object. */
const RESIDUE = 0;

const { isSafeInteger: isWhole } = Number;

/** The numbers of terms that are Infinity and -Infinity, followed by the parts of the expansion. */
type Residue = [above: number, below: number, ...parts: number[]];

/**
 * Keeps for each key a sum from which a term can be retracted exactly. The caller keeps the sum, rounded to the nearest
 * double. This class keeps the rounding error as parts whose bits do not overlap, smallest first: an expansion, in the
 * terms of Shewchuk's adaptive-precision arithmetic.
 */
export class ExactSums {
  private readonly residues: StateTable;
  private readonly parts: number[] = [];
  private size = 0;

  constructor(state: PartitionState, name: string) {
    this.residues = state.declareTable(`#residue of ${name}`, 1, 'index', new ObjectFormat('accumulators'));
  }

  /** Returns the key's sum with `term` added, or retracted if `sign` is -1. */
  add(key: Key, sum: number, term: number, sign: 1 | -1): number {
    const { residues } = this;
    const row = residues.find(key);
    if (row < 0 && isWhole(sum) && isWhole(term) && isWhole(sum + sign * term)) return sum + sign * term + 0;
    const stored = row < 0 ? undefined : (residues.objectOf(row) as Residue | undefined);
    // An infinite sum without a residue, as in a segment before version 3, has no count of its infinite terms.
    if (stored === undefined && !Number.isFinite(sum)) return sum + sign * term;
    const above = (stored?.[0] ?? 0) + (term === Infinity ? sign : 0);
    const below = (stored?.[1] ?? 0) + (term === -Infinity ? sign : 0);
    this.size = 0;
    if (stored !== undefined) for (let i = 2; i < stored.length; i++) this.grow(stored[i]!);
    else if (row >= 0) this.grow(residues.column(row, RESIDUE));
    if (Number.isFinite(sum)) this.grow(sum);
    if (Number.isFinite(term)) this.grow(sign * term);
    const infinite = (above > 0 ? Infinity : 0) - (below > 0 ? Infinity : 0);
    const rounded = infinite === 0 ? this.rounded() : infinite;
    if (infinite === 0) this.grow(-rounded);
    this.save(key, row, above, below);
    return rounded;
  }

  clear(key: Key): void {
    this.residues.erase(key);
  }

  /** Adds without rounding: the error of each addition stays behind as a part. */
  private grow(term: number): void {
    const { parts, size } = this;
    let carry = term;
    let kept = 0;
    for (let i = 0; i < size; i++) {
      const part = parts[i]!;
      const sum = carry + part;
      const error = Math.abs(carry) < Math.abs(part) ? carry - (sum - part) : part - (sum - carry);
      if (error !== 0) parts[kept++] = error;
      carry = sum;
    }
    if (!Number.isFinite(carry)) throw new MillraceError('A sum is too large for a number. Sum in a larger unit.');
    if (carry !== 0) parts[kept++] = carry;
    this.size = kept;
  }

  /** Returns the double nearest to the sum of the parts, which does not depend on the order of the terms. */
  private rounded(): number {
    const { parts } = this;
    let sum = 0;
    for (let i = this.size - 1; i >= 0; i--) {
      const next = sum + parts[i]!;
      const error = parts[i]! - (next - sum);
      sum = next;
      if (error === 0) continue;
      // An apparent tie in rounding is broken if the smaller parts have the same sign as the error.
      const leans = i > 0 && Math.sign(parts[i - 1]!) === Math.sign(error);
      return leans && sum + 2 * error - sum === 2 * error ? sum + 2 * error : sum;
    }
    return sum;
  }

  private save(key: Key, found: number, above: number, below: number): void {
    const { residues, parts, size } = this;
    const isPlain = above === 0 && below === 0 && size <= 1;
    if (isPlain && size === 0) {
      if (found >= 0) residues.delete(found);
      return;
    }
    const row = found < 0 ? residues.create(key) : found;
    residues.setColumn(row, RESIDUE, isPlain ? parts[0]! : 0);
    if (isPlain) residues.clearObject(row);
    else residues.setObject(row, [above, below, ...parts.slice(0, size)] satisfies Residue);
    residues.changed(row);
  }
}
