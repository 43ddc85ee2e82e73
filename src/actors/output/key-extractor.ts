import { placed, show } from '../../base/errors.js';
import { generate } from '../../base/generate.js';
import type { Reject } from '../../contracts/reject.js';
import type { Keys } from '../../data/stored/key.js';
import { keyTypeNoter } from '../../data/stored/key-types.js';
import type { BehindRecord } from '../../mailbox/batch.js';
import type { Partitioning } from '../../plan/descriptor.js';
import { declaredId, LEFT, RIGHT } from '../../plan/logical.js';
import { lateReject } from '../../plan/operator.js';
import { type Edge, type KeyedStep, keyReaderOf } from '../../plan/physical.js';
import type { StepMeter } from '../meter/step-meter.js';
import type { Throws } from '../throws.js';
import type { WriterContext } from './edge-writer.js';

/** Where the current record was read. */
export interface Origin {
  /** The watermark of the record's own split, just before it. */
  readonly splitWatermark: number;
  position(): string | undefined;
  /** Reports that the current record was late. */
  noteLate(): void;
}

/** What a router needs from its actor. */
export interface RouterContext extends WriterContext {
  readonly origin: Origin | undefined;
  readonly reject: (reject: Reject) => void;
  readonly throws: Throws;
  restoredWatermarkOf(step: KeyedStep): number;
  meterOf(step: string): StepMeter;
  warnerOf(step: KeyedStep): (message: string) => void;
  /** The types that the step's key fields have had on this worker. */
  keyTypesOf(step: KeyedStep): Int32Array;
}

/** Reads a record's key. It rejects bad and late records before the shuffle, while their position is still known. */
export class KeyExtractor {
  readonly keys: Keys;
  /** Returns false if the record was rejected, or was sent on as a `BehindRecord`. Otherwise `keys` holds its key. */
  readonly admits: (record: unknown) => boolean;
  /** Set if the step judges lateness by the record's own split, which no thread timing can change. */
  private readonly judge: ReturnType<NonNullable<Partitioning['judgeLateness']>> | undefined;
  /** Returns the problem, or null if there is none, or undefined if the record was rejected because the check threw. */
  private readonly check: ((record: unknown) => string | null | undefined) | undefined;
  private readonly id: string;

  constructor(
    { from, side }: Edge,
    private readonly step: KeyedStep,
    private readonly actor: RouterContext,
    private readonly sendBehind: (behind: BehindRecord) => void,
  ) {
    const { partitioning } = step.operator;
    const hasOneSource =
      from.kind === 'source' && step.inputs.every((route) => route.from === from && route.side === LEFT);
    const check = partitioning?.checkBeforeKey?.();
    this.id = declaredId(step);
    this.keys = keyReaderOf(step, side);
    const noteTypes = keyTypeNoter(this.keys.fields, actor.keyTypesOf(step), side === RIGHT ? step.key.length : 0);
    this.check = check && actor.throws.attempted(this.id, (record) => check(record) ?? null);
    this.judge = hasOneSource ? partitioning?.judgeLateness?.() : undefined;
    // It is generated for each edge, so that V8 sees one key in it, and leaves out the checks that the edge lacks.
    const isInOrder = 'Math.floor(cursor.time) > actor.origin.splitWatermark';
    this.admits = generate(
      { extractor: this, keys: this.keys, key: this.keys.key, noteTypes, actor, cursor: actor.cursor },
      `return function admits(record) {
        ${this.check ? 'if (record !== null && record !== undefined && !extractor.passesCheck(record)) return false;' : ''}
        if (!keys.read(record)) return extractor.rejectKey(record);
        noteTypes(record);
        key.hash = keys.hash();
        return ${this.judge ? `${isInOrder} || extractor.isOnTime(record)` : 'true'};
      };`,
    );
  }

  rejectKey(record: unknown): false {
    const { unwrap = (own: unknown) => own } = this.step.operator.partitioning ?? {};
    this.actor.reject({ step: this.id, reason: 'key', message: this.keys.explain(record), record: unwrap(record) });
    return false;
  }

  passesCheck(record: unknown): boolean {
    let message: string | null | undefined;
    try {
      message = this.check!(record);
    } catch (error) {
      throw placed(error, { step: this.id, record: show(record) });
    }
    if (message) this.actor.reject({ step: this.id, reason: 'decode', message, record });
    return message === null;
  }

  isOnTime(record: unknown): boolean {
    const { actor } = this;
    const origin = actor.origin!;
    const { time } = actor.cursor;
    const watermark = origin.splitWatermark;
    const verdict = this.judge!(time, watermark);
    if (verdict === 'late') {
      origin.noteLate();
      actor.reject(lateReject(this.id, record, time, watermark));
    } else if (verdict === 'undecided') {
      this.sendBehind({ record, time, watermark, position: origin.position() });
    }
    return verdict === 'on time';
  }
}
