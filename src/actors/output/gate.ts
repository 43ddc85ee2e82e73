import { placed, show } from '../../base/errors.js';
import type { Reject } from '../../contracts/reject.js';
import type { Keys } from '../../data/stored/key.js';
import { keyTypeNoter } from '../../data/stored/key-types.js';
import { lateReject } from '../../plan/operator.js';
import { type AlignedWindows, alignedWindowsOf } from '../../operators/window/aligned-windows.js';
import { compileMarks, type Marks } from '../../operators/window/distinct/marks.js';
import {
  declaredId,
  groupedTableOf,
  type KeyedStep,
  keyReaderOf,
  markingOf,
  type Regrouping,
  RIGHT,
  type WindowStep,
} from '../../plan/logical.js';
import type { StepMeter } from '../meter/step-meter.js';
import { type Edge, judgesBySplit } from '../topology.js';
import type { OutletHost } from './edge-writer.js';

/** Where the record in hand was read. */
export interface Origin {
  /** The watermark of the record's own split, just before it. */
  readonly splitWatermark: number;
  position(): string | undefined;
  /** The record in hand was late. */
  noteLate(): void;
}

/** What routing needs of its actor. */
export interface RouterHost extends OutletHost {
  readonly origin: Origin | undefined;
  readonly reject: (reject: Reject) => void;
  readonly divertsThrows: boolean;
  unlessThrowing<T>(step: string, record: unknown, work: () => T): T | undefined;
  restoredWatermarkOf(step: KeyedStep): number;
  meterOf(step: string): StepMeter;
  /** The types that the step's key fields have had on this worker. */
  keyTypesOf(step: KeyedStep): Int32Array;
}

/** A record behind its split's watermark, which only the window can judge. In a batch it has `TARDY_TIME`. */
export interface Tardy {
  readonly record: unknown;
  readonly time: number;
  readonly watermark: number;
  readonly position: string | undefined;
}

export const TARDY_TIME = -Infinity;

/** Forms a record's key, and rejects what can be judged before the shuffle, where its position is still known. */
export class Gate {
  readonly keys: Keys;
  /** The step, if it judges lateness by the record's split. */
  private readonly window: WindowStep | undefined;
  private readonly aligned: AlignedWindows | undefined;
  /** If the key ends with a member of a `distinct`, which a function of the user's may give. */
  private readonly marks: Marks | undefined;
  private readonly noteTypes: (record: unknown) => void;

  constructor(
    edge: Edge,
    private readonly step: KeyedStep,
    private readonly host: RouterHost,
    private readonly sendTardy: (tardy: Tardy) => void,
  ) {
    const marking = markingOf(step);
    this.keys = keyReaderOf(step, edge.side);
    this.noteTypes = keyTypeNoter(this.keys.fields, host.keyTypesOf(step), edge.side === RIGHT ? step.key.length : 0);
    this.marks = marking && compileMarks(step.key, marking);
    this.window = step.kind === 'window' && judgesBySplit(edge) ? step : undefined;
    this.aligned = this.window && alignedWindowsOf(this.window.window);
  }

  /** Returns false if it has dealt with the record itself. */
  admits(record: unknown): boolean {
    const { keys, window, host } = this;
    const isChecked = this.marks !== undefined && record !== null && record !== undefined;
    if (isChecked && !this.hasUsableInputs(this.marks!, record)) return false;
    if (!keys.read(record)) {
      const own = groupedTableOf(this.step) === undefined ? record : (record as Regrouping)['#after'];
      host.reject({ step: declaredId(this.step.id), reason: 'key', message: keys.explain(record), record: own });
      return false;
    }
    this.noteTypes(record);
    keys.key.hash = keys.hash();
    return (
      window === undefined || Math.floor(host.cursor.time) > host.origin!.splitWatermark || this.judge(window, record)
    );
  }

  private hasUsableInputs(marks: Marks, record: unknown): boolean {
    const { host } = this;
    let message: string | null | undefined;
    try {
      message = host.divertsThrows ? this.checkGuarded(marks, record) : (marks.check(record) ?? null);
    } catch (error) {
      throw placed(error, { step: declaredId(this.step.id), record: show(record) });
    }
    if (message) host.reject({ step: declaredId(this.step.id), reason: 'decode', message, record });
    return message === null;
  }

  /** Null if nothing is wrong, and undefined if the record has been rejected for throwing. */
  private checkGuarded(marks: Marks, record: unknown): string | null | undefined {
    return this.host.unlessThrowing(declaredId(this.step.id), record, () => marks.check(record) ?? null);
  }

  private judge({ id, latenessMs }: WindowStep, record: unknown): boolean {
    const { aligned, host } = this;
    const origin = host.origin!;
    const { time } = host.cursor;
    const watermark = origin.splitWatermark;
    if (
      aligned !== undefined &&
      aligned.firstClosing(time) + latenessMs > watermark &&
      aligned.lastClosing(time) >= time
    )
      return true;
    if (aligned !== undefined && Math.max(aligned.lastClosing(time), Math.floor(time)) + latenessMs <= watermark) {
      origin.noteLate();
      host.reject(lateReject(declaredId(id), record, time, watermark));
    } else {
      this.sendTardy({ record, time, watermark, position: origin.position() });
    }
    return false;
  }
}
