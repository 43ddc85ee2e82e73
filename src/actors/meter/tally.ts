import { weighValue } from '../../data/codec/weigh.js';

/** About how many records are sampled between two probes. */
const SAMPLES = 128;

/** Counts records exactly, and estimates their bytes by sampling at random gaps, which no input pattern can bias. */
export class Tally {
  /** How many records one sample stands for. It follows the rate, so sampling costs the same at any rate. */
  stride = 1;
  /** Records to pass over before the next sample. */
  private gap = 0;
  /** The value of `gap` when the counters were last updated. */
  private publishedGap = 0;
  private samples = 0;
  private random = 1;
  private sizeBytes = 0;
  private probedRecords: number;

  /** Records are counted in `counters[at]`, and bytes in `counters[at + 1]`. */
  constructor(
    private readonly counters: Float64Array,
    private readonly at: number,
  ) {
    this.probedRecords = counters[at]!;
  }

  get sinceProbe(): number {
    return this.counters[this.at]! - this.probedRecords;
  }

  /** Returns true if the record was sampled. The counters are updated only at the next sample or `publish`. */
  add(record: unknown): boolean {
    if (--this.gap >= 0) return false;
    const gap = this.sample(record);
    this.publish();
    this.gap = this.publishedGap = gap;
    return true;
  }

  publish(): void {
    const records = this.publishedGap - this.gap;
    this.counters[this.at]! += records;
    this.counters[this.at + 1]! += records * this.sizeBytes;
    this.publishedGap = this.gap;
  }

  /** `sampled` is called with the index of each sampled record. */
  addAll(records: readonly unknown[], count: number, sampled?: (index: number) => void): void {
    const { counters, at } = this;
    this.publish();
    let counted = 0;
    let next = this.gap;
    for (; next < count; next++) {
      counters[at + 1]! += (next - counted) * this.sizeBytes;
      counted = next;
      sampled?.(next);
      next += this.sample(records[next]);
    }
    this.gap = this.publishedGap = next - count;
    counters[at]! += count;
    counters[at + 1]! += (count - counted) * this.sizeBytes;
  }

  /** Adjusts the sampling rate to the record rate. It is called at each probe. */
  adapt(): void {
    this.stride = Math.ceil((this.sinceProbe + 1) / SAMPLES);
    this.gap = this.publishedGap = Math.min(this.gap, this.stride * 2);
    this.probedRecords = this.counters[this.at]!;
    this.samples = 0;
  }

  /** Returns the next gap. */
  private sample(record: unknown): number {
    try {
      this.sizeBytes = weighValue(record) + 8;
    } catch {
      // Within a thread a record may be anything. It then counts as much as the one before.
    }
    if (++this.samples % (SAMPLES * 2) === 0) this.stride *= 4;
    this.random = (Math.imul(this.random, 1664525) + 1013904223) | 0;
    return (this.random >>> 2) % (this.stride * 2 - 1);
  }
}
