import { hashWords, KeyReader } from '../core/key.js';
import { type KeyedStep, keyOf, type WindowStep } from '../core/plan.js';
import type { Reject } from '../core/reject.js';
import { lateReject } from '../operators/operator.js';
import { type AlignedWindows, alignedWindowsOf } from '../operators/window/aligned-windows.js';
import type { OutletHost } from './outlet.js';
import { type Edge, judgesBySplit } from './topology.js';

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
  readonly keys: KeyReader;
  /** The step, if it judges lateness by the record's split. */
  private readonly window: WindowStep | undefined;
  private readonly aligned: AlignedWindows | undefined;

  constructor(
    edge: Edge,
    private readonly step: KeyedStep,
    private readonly host: RouterHost,
    private readonly sendTardy: (tardy: Tardy) => void,
  ) {
    this.keys = new KeyReader(keyOf(step, edge.side));
    this.window = step.kind === 'window' && judgesBySplit(edge) ? step : undefined;
    this.aligned = this.window && alignedWindowsOf(this.window.window);
  }

  /** Returns false if it has dealt with the record itself. */
  admits(record: unknown): boolean {
    const { keys, window, host } = this;
    if (!keys.read(record)) {
      host.reject({ step: this.step.id, reason: 'key', message: keys.explain(record), record });
      return false;
    }
    keys.key.hash = hashWords(keys.key.words, 0, keys.key.length);
    return (
      window === undefined || Math.floor(host.cursor.time) > host.origin!.splitWatermark || this.judge(window, record)
    );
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
      host.reject(lateReject(id, record, time, watermark));
    } else {
      this.sendTardy({ record, time, watermark, position: origin.position() });
    }
    return false;
  }
}
