/** A router ends a chain of fused steps, and sends each record down the right channel of an edge. */

import { MillraceError, placed, show } from '../../base/errors.js';
import { type Key, keyGroupAt, partitionOf } from '../../data/stored/key.js';
import { BEHIND, PARTIALS, RECORD } from '../../mailbox/batch.js';
import type { Sender } from '../../mailbox/channel.js';
import type { SinkStep } from '../../plan/logical.js';
import type { Edge, KeyedStep } from '../../plan/physical.js';
import { Outlet } from './edge-writer.js';
import { Gate, type RouterHost } from './gate.js';

const PARTIALS_BATCH_BYTES = 64 * 1024;

export interface Router {
  readonly outlet: Outlet;
  readonly push: (record: unknown) => void;
  /** Passes the writer the buffered records that `watermark` closes. Infinity passes them all. */
  release?(watermark: number): void;
}

export function createRouter(edge: Edge, senders: Sender[], host: RouterHost, combinerBytes: number): Router {
  if (edge.kind === 'combined') return combining(edge, senders, host, combinerBytes);
  const { cursor } = host;
  const partitions = senders.length;
  const outlet = new Outlet(edge.to.id, senders, host, cursor);
  if (edge.kind === 'forward' && edge.to.kind === 'sink' && edge.to.sink.check !== undefined) {
    return { outlet, push: checked(edge.to, outlet, host) };
  }
  if (edge.kind === 'forward' || edge.kind === 'rejects')
    return { outlet, push: (record) => outlet.push(0, record, cursor.hash) };
  if (edge.kind === 'time') return { outlet, push() {} };
  if (edge.kind === 'broadcast') {
    const push = (record: unknown): void => {
      for (let channel = 0; channel < partitions; channel++) outlet.push(channel, record, 0);
    };
    return { outlet, push };
  }
  if (edge.to.kind === 'async') {
    return { outlet, push: (record) => outlet.push(partitionOf(cursor.hash, partitions), record, cursor.hash) };
  }
  if (edge.to.kind === 'sink') return { outlet, push: routed(edge.to, outlet, host, partitions) };
  const gate = new Gate(edge, edge.to as KeyedStep, host, (behind) =>
    outlet.pushKind(BEHIND, partitionOf(key.hash, partitions), behind, key.hash),
  );
  const key: Key = gate.keys.key;
  return {
    outlet,
    push: (record) => {
      if (gate.admits(record)) outlet.push(partitionOf(key.hash, partitions), record, key.hash);
    },
  };
}

function checked({ id, sink }: SinkStep, outlet: Outlet, host: RouterHost): Router['push'] {
  return (record) => {
    let message: string | undefined;
    try {
      message = sink.check!(record);
    } catch (error) {
      throw placed(error, { step: id, record: show(record) });
    }
    if (message === undefined) outlet.push(0, record, host.cursor.hash);
    else host.reject({ step: id, reason: 'decode', message, record });
  };
}

function routed({ id, sink }: SinkStep, outlet: Outlet, host: RouterHost, partitions: number): Router['push'] {
  return (record) => {
    let place: number | string;
    try {
      place = sink.route!(record);
      if (typeof place !== 'string' && !(place >= 0 && place < 1)) {
        throw new MillraceError(
          `The sink's route returned ${show(place)}. Return a number from 0 up to 1, or a message.`,
        );
      }
    } catch (error) {
      throw placed(error, { step: id, record: show(record) });
    }
    if (typeof place === 'string') {
      host.reject({ step: id, reason: 'decode', message: place, record });
      return;
    }
    const hash = keyGroupAt(place) << 24;
    outlet.push(partitionOf(hash, partitions), record, hash);
  };
}

/** The writer gets its own stamp, whose watermark moves only once the partial aggregates that it closes are sent. */
function combining(edge: Edge, senders: Sender[], host: RouterHost, limitBytes: number): Router {
  const step = edge.to as KeyedStep;
  const { cursor } = host;
  // A source that was added to the job starts behind the window that it feeds.
  const restored = host.restoredWatermarkOf(step);
  const stamp = { time: Number.NaN, watermark: -Infinity };
  const outlet = new Outlet(step.id, senders, host, stamp);
  const gate = new Gate(edge, step, host, (behind) => sendUncombined(BEHIND, behind));
  const key: Key = gate.keys.key;
  const partitions = senders.length;
  const meter = host.meterOf(step.id);
  let unsentBytes = 0;
  const combiner = step.operator.partitioning!.combiner!({
    partitions,
    limitBytes,
    send(partition, runs) {
      outlet.pushKind(PARTIALS, partition, runs, 0);
      // A batch is limited by its number of items, but one item of partial aggregates can be of any size.
      unsentBytes += runs.byteLength;
      if (unsentBytes >= PARTIALS_BATCH_BYTES) outlet.sendOpen();
      unsentBytes %= PARTIALS_BATCH_BYTES;
    },
  });

  const release = (watermark: number): void => {
    if (watermark >= combiner.dueAt) combiner.flush(watermark);
    stamp.watermark = cursor.watermark;
  };

  const sendUncombined = (kind: number, item: unknown): void => {
    release(cursor.watermark);
    stamp.time = cursor.time;
    outlet.pushKind(kind, partitionOf(key.hash, partitions), item, key.hash);
  };

  // Users' functions run before the combiner changes anything.
  const add = host.throws.attempted(step.id, (record) => combiner.add(record, key, cursor));

  const push = (record: unknown): void => {
    if (!gate.admits(record)) return;
    if (cursor.watermark >= combiner.dueAt) release(cursor.watermark);
    // If the sender's watermark has closed one of the record's windows, the receiver's may or may not have.
    const watermark = Math.max(cursor.watermark, restored);
    if (cursor.time - 1 < watermark && combiner.isClosed(cursor.time, watermark)) {
      sendUncombined(RECORD, record);
      return;
    }
    if (meter.taken.add(record)) meter.sampleKey(record, key.hash, edge.side);
    let message: string | undefined;
    try {
      message = add(record);
    } catch (error) {
      throw placed(error, { step: step.id, key: show(gate.keys.pick(record)), record: show(record) });
    }
    if (message !== undefined) host.reject({ step: step.id, reason: 'decode', message, record });
  };

  return { outlet, push, release };
}
