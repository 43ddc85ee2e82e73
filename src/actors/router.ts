/** The end of a fused chain: what sends each record down the right channel of an edge. */
import { placed, show } from '../core/errors.js';
import { hashWords, KeyReader, partitionOf } from '../core/key.js';
import type { KeyedStep, WindowStep } from '../core/plan.js';
import type { Reject } from '../core/reject.js';
import type { Sender } from '../mailbox/channel.js';
import { Combiner, PARTIALS_TIME } from '../operators/combiner.js';
import { closingTime, lateReject } from '../operators/open-windows.js';
import type { Cursor } from '../operators/operator.js';
import { Outlet } from './outlet.js';
import { type Edge, judgesBySplit } from './topology.js';

const PARTIALS_BATCH_BYTES = 64 * 1024;

/** Where the record in hand was read. Only a source's actor has one. */
export interface Origin {
  /** The watermark of the record's own split, just before it. */
  readonly splitWatermark: number;
  position(): string | undefined;
  /** The record in hand was late. */
  noteLate(): void;
}

/** What routers need of their actor. */
export interface RouterHost {
  readonly cursor: Cursor;
  readonly origin: Origin | undefined;
  readonly reject: (reject: Reject) => void;
  restoredWatermarkOf(step: string): number;
}

export interface Router {
  readonly outlet: Outlet;
  readonly push: (record: unknown) => void;
  /** Hands the outlet the records that it holds back and `watermark` needs. Infinity needs them all. */
  release?(watermark: number): void;
}

export function createRouter(edge: Edge, senders: Sender[], host: RouterHost, combinerBytes: number): Router {
  const { to } = edge;
  if (edge.kind === 'combined' && to.kind === 'window') return combining(edge, to, senders, host, combinerBytes);
  const outlet = new Outlet(to.id, senders, host.cursor, host.cursor);
  if (to.kind === 'sink' || to.kind === 'rejects' || to.kind === 'source') {
    return { outlet, push: (record) => outlet.push(0, record, 0) };
  }
  const gate = new Gate(edge, to, host);
  const { key } = gate.keys;
  const partitions = senders.length;
  return {
    outlet,
    push: (record) => {
      if (gate.admits(record)) outlet.push(partitionOf(key.hash, partitions), record, key.hash);
    },
  };
}

/** Forms a record's key, and rejects what can be judged before the shuffle, where its position is still known. */
class Gate {
  readonly keys: KeyReader;
  private readonly window: WindowStep['window'] | undefined;

  constructor(
    edge: Edge,
    private readonly step: KeyedStep,
    private readonly host: RouterHost,
  ) {
    this.keys = new KeyReader(step.key);
    this.window = step.kind === 'window' && judgesBySplit(edge) ? step.window : undefined;
  }

  admits(record: unknown): boolean {
    const { keys, window, host } = this;
    if (!keys.read(record)) {
      host.reject({ step: this.step.id, reason: 'key', message: keys.explain(record), record });
      return false;
    }
    keys.key.hash = hashWords(keys.key.words, 0, keys.key.length);
    if (window === undefined || closingTime(window, host.cursor.time) > host.origin!.splitWatermark) return true;
    host.origin!.noteLate();
    host.reject(lateReject(this.step.id, record, host.cursor.time, host.origin!.splitWatermark));
    return false;
  }
}

/** The outlet has a stamp of its own, whose watermark moves only once the partials that it closes have been sent. */
function combining(edge: Edge, step: WindowStep, senders: Sender[], host: RouterHost, limitBytes: number): Router {
  const { cursor } = host;
  // A source that was added to the job starts behind the window that it feeds.
  const restored = host.restoredWatermarkOf(step.id);
  const stamp = { time: PARTIALS_TIME, watermark: -Infinity };
  const outlet = new Outlet(step.id, senders, cursor, stamp);
  const gate = new Gate(edge, step, host);
  const { key } = gate.keys;
  const partitions = senders.length;
  let unsentBytes = 0;
  const combiner = new Combiner(step, {
    partitions,
    limitBytes,
    send(partition, runs) {
      outlet.push(partition, runs, 0);
      // A batch is bounded by its number of records, which says little of these.
      unsentBytes += runs.byteLength;
      if (unsentBytes >= PARTIALS_BATCH_BYTES) outlet.sendOpen();
      unsentBytes %= PARTIALS_BATCH_BYTES;
    },
  });

  const release = (watermark: number): void => {
    if (watermark >= combiner.dueAt) combiner.flush(watermark);
    stamp.watermark = cursor.watermark;
  };

  /** The sender's watermark has passed the record's window, but the receiver's may not have: let it judge. */
  const sendWhole = (record: unknown): void => {
    release(cursor.watermark);
    stamp.time = cursor.time;
    outlet.push(partitionOf(key.hash, partitions), record, key.hash);
    stamp.time = PARTIALS_TIME;
  };

  const push = (record: unknown): void => {
    if (!gate.admits(record)) return;
    if (cursor.watermark >= combiner.dueAt) release(cursor.watermark);
    const watermark = Math.max(cursor.watermark, restored);
    if (cursor.time - 1 < watermark && closingTime(step.window, cursor.time) <= watermark) {
      sendWhole(record);
      return;
    }
    let message: string | undefined;
    try {
      message = combiner.add(record, key, cursor);
    } catch (error) {
      throw placed(error, { step: step.id, key: show(gate.keys.pick(record)), record: show(record) });
    }
    if (message !== undefined) host.reject({ step: step.id, reason: 'decode', message, record });
  };

  return { outlet, push, release };
}
