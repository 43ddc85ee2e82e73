import { show } from '../../base/errors.js';
import type { Reject } from '../../contracts/reject.js';
import { type Batch, BEHIND, type BehindRecord, PARTIALS } from '../../mailbox/batch.js';
import { BROADCAST, RIGHT } from '../../plan/logical.js';
import { isKeyed, type Step } from '../../plan/physical.js';
import { BLOCKED_MS, COMPUTING_MS, IDLE_MS, OUTSIDE_MS, RECORDS_IN, RECORDS_OUT, rejectCounter } from './counters.js';
import type { RejectSample, SplitsProbe, StepProbe } from './probe.js';
import { Tally } from './tally.js';

const TOP_KEYS = 5;
/** For each step and reason, so that a flood of one kind leaves room for the others. */
const REJECTS_PER_PROBE = 5;
const MAX_MESSAGE_CHARACTERS = 1000;

/** Measures one worker's part of a step. */
export class StepMeter {
  readonly taken: Tally;
  readonly emitted: Tally;
  /** A source's split reader sets this at each probe. */
  splits: SplitsProbe | undefined = undefined;

  /** The sampled keys, by hash. The sampling rate bounds how many there are. */
  private readonly keys = new Map<number, { readonly fields: unknown; records: number }>();
  private readonly rejects: RejectSample[] = [];
  private batch: Batch | undefined = undefined;
  /** The value of `bookedMs` at the last probe. */
  private probedMs: number;

  constructor(
    private readonly step: Step,
    readonly counters: Float64Array,
  ) {
    this.taken = new Tally(counters, RECORDS_IN);
    this.emitted = new Tally(counters, RECORDS_OUT);
    this.probedMs = this.bookedMs;
  }

  /** Counts a batch, except for broadcasts, which every worker gets, and partials, which the combiner counted. */
  takeBatch(batch: Batch): void {
    const { records, count, side } = batch;
    if (side >= BROADCAST) return;
    this.batch = batch;
    if (batch.isMixed) {
      for (let i = 0; i < count; i++) if (batch.kinds[i] !== PARTIALS && this.taken.add(records[i])) this.sampleAt(i);
    } else {
      this.taken.addAll(records, count, this.sampleAt);
    }
  }

  /** Counts the key of a record that `taken` has sampled. */
  sampleKey(record: unknown, hash: number, side: number): void {
    const { step, keys } = this;
    if (!isKeyed(step) || step.key.length === 0) return;
    if (!keys.has(hash)) {
      const names = side === RIGHT ? step.rightKey! : step.key;
      const fields = Object.fromEntries(names.map((name) => [name, (record as Record<string, unknown>)[name]]));
      keys.set(hash, { fields, records: 0 });
    }
    keys.get(hash)!.records += this.taken.stride;
  }

  /** Counts a reject. `locate` is called only for the few that are kept as samples. */
  noteReject({ step, reason, message, record }: Reject, locate: () => string | undefined): void {
    this.counters[rejectCounter(reason)]!++;
    let alike = 0;
    for (const kept of this.rejects) if (kept.reason === reason && kept.step === step) alike++;
    if (alike >= REJECTS_PER_PROBE) return;
    const shortened = message.slice(0, MAX_MESSAGE_CHARACTERS);
    this.rejects.push({ step, reason, message: shortened, record: show(record), position: locate() });
  }

  publish(): void {
    this.taken.publish();
    this.emitted.publish();
  }

  /** On a saturated thread, later steps slow a source without filling a mailbox. That time counts as blocked. */
  probe(sinceLastMs: number, isSaturated: boolean): StepProbe {
    this.publish();
    const isStarved = isSaturated && this.step.kind === 'source' && this.taken.sinceProbe > 0;
    this.counters[isStarved ? BLOCKED_MS : IDLE_MS]! += Math.max(sinceLastMs - (this.bookedMs - this.probedMs), 0);
    this.probedMs = this.bookedMs;
    const top = [...this.keys.values()].sort((a, b) => b.records - a.records).slice(0, TOP_KEYS);
    this.keys.clear();
    this.taken.adapt();
    this.emitted.adapt();
    const keys = top.map(({ fields, records }) => ({ key: show(fields), records }));
    return { step: this.step.id, keys, rejects: this.rejects.splice(0), splits: this.splits };
  }

  private get bookedMs(): number {
    return this.counters[COMPUTING_MS]! + this.counters[OUTSIDE_MS]! + this.counters[BLOCKED_MS]!;
  }

  private readonly sampleAt = (index: number): void => {
    const { records, hashes, side } = this.batch!;
    const record = this.batch!.kindAt(index) === BEHIND ? (records[index] as BehindRecord).record : records[index];
    this.sampleKey(record, hashes[index]!, side);
  };
}
