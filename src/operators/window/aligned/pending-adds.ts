import { Key, MAX_KEY_WORDS } from '../../../data/stored/key.js';
import { copyWords } from '../../../state/stored/runs.js';
import type { Aggregation } from '../../shared/aggregation.js';
import type { PartialRows } from './partial-rows.js';

const MAX_ADDS = 128;
const KEY_WORDS = 2048;

/** Batches the additions to one table, so that the CPU cache misses of all their rows can overlap. */
export class PendingAdds {
  private count = 0;
  private readonly hashes = new Int32Array(MAX_ADDS);
  private readonly keyEnds = new Int32Array(MAX_ADDS);
  private readonly likelyRows = new Int32Array(MAX_ADDS);
  private readonly columns: Float64Array;
  private readonly key = new Key(new Int32Array(KEY_WORDS + MAX_KEY_WORDS));
  private keyEnd = 0;

  constructor(private readonly aggregation: Aggregation) {
    this.columns = new Float64Array(MAX_ADDS * aggregation.width);
  }

  /** Takes the record that was lifted last, and reports whether there is room for another. */
  hold(key: Key): boolean {
    const { count, keyEnd, columns } = this;
    const { lifted } = this.aggregation;
    copyWords(key.words, key.at, key.length, this.key.words, keyEnd);
    for (let i = 0; i < lifted.length; i++) columns[count * lifted.length + i] = lifted[i]!;
    this.hashes[count] = key.hash;
    this.keyEnds[count] = this.keyEnd = keyEnd + key.length;
    return ++this.count < MAX_ADDS && this.keyEnd <= KEY_WORDS;
  }

  /** Applies the batch, and overwrites the aggregation's `lifted` in doing so. */
  applyTo(partials: PartialRows): void {
    const { count, key, columns, aggregation } = this;
    const { lifted } = aggregation;
    partials.rows.warm(this.hashes, count, this.likelyRows);
    for (let n = 0, start = 0; n < count; start = this.keyEnds[n++]!) {
      key.at = start;
      key.length = this.keyEnds[n]! - start;
      key.hash = this.hashes[n]!;
      for (let i = 0; i < lifted.length; i++) lifted[i] = columns[n * lifted.length + i]!;
      partials.add(key);
    }
    this.count = this.keyEnd = 0;
  }
}
