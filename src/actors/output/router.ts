/** A router ends a chain of fused steps, and sends each record down the right channel of an edge. */

import { MillraceError, placed, show } from '../../base/errors.js';
import { generate } from '../../base/generate.js';
import { type Key, keyGroupAt, partitionOf } from '../../data/stored/key.js';
import { BEHIND, PARTIALS, RECORD } from '../../mailbox/batch.js';
import type { Sender } from '../../mailbox/channel.js';
import type { SinkStep } from '../../plan/logical.js';
import type { Edge, KeyedStep } from '../../plan/physical.js';
import { EdgeWriter } from './edge-writer.js';
import { KeyExtractor, type RouterContext } from './key-extractor.js';

export interface Router {
  readonly writer: EdgeWriter;
  readonly push: (record: unknown) => void;
  /** Passes the writer the buffered records that `watermark` closes. Infinity passes them all. */
  release?(watermark: number): void;
}

export function createRouter(edge: Edge, senders: Sender[], actor: RouterContext, combinerBytes: number): Router {
  if (edge.kind === 'combined') return combining(edge, senders, actor, combinerBytes);
  const { cursor } = actor;
  const partitions = senders.length;
  const writer = new EdgeWriter(edge.to.id, senders, actor, cursor);
  if (edge.kind === 'forward' && edge.to.kind === 'sink' && edge.to.sink.check !== undefined) {
    return { writer, push: checked(edge.to, writer, actor) };
  }
  if (edge.kind === 'forward' || edge.kind === 'rejects')
    return { writer, push: (record) => writer.push(0, record, cursor.hash) };
  if (edge.kind === 'time') return { writer, push() {} };
  if (edge.kind === 'broadcast') {
    const push = (record: unknown): void => {
      for (let channel = 0; channel < partitions; channel++) writer.push(channel, record, 0);
    };
    return { writer, push };
  }
  if (edge.to.kind === 'async') {
    return { writer, push: (record) => writer.push(partitionOf(cursor.hash, partitions), record, cursor.hash) };
  }
  if (edge.to.kind === 'sink') return { writer, push: routed(edge.to, writer, actor, partitions) };
  const extractor = new KeyExtractor(edge, edge.to as KeyedStep, actor, (behind) =>
    writer.push(partitionOf(key.hash, partitions), behind, key.hash, BEHIND),
  );
  const key: Key = extractor.keys.key;
  const push = generate<Router['push']>(
    { admits: extractor.admits, writer, key, partitionOf },
    `return function route(record) {
      if (admits(record)) writer.push(partitionOf(key.hash, ${partitions}), record, key.hash);
    };`,
  );
  return { writer, push };
}

function checked({ id, sink }: SinkStep, writer: EdgeWriter, actor: RouterContext): Router['push'] {
  return (record) => {
    let message: string | undefined;
    try {
      message = sink.check!(record);
    } catch (error) {
      throw placed(error, { step: id, record: show(record) });
    }
    if (message === undefined) writer.push(0, record, actor.cursor.hash);
    else actor.reject({ step: id, reason: 'decode', message, record });
  };
}

function routed({ id, sink }: SinkStep, writer: EdgeWriter, actor: RouterContext, partitions: number): Router['push'] {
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
      actor.reject({ step: id, reason: 'decode', message: place, record });
      return;
    }
    const hash = keyGroupAt(place) << 24;
    writer.push(partitionOf(hash, partitions), record, hash);
  };
}

/** The writer gets its own stamp, whose watermark moves only once the partial aggregates that it closes are sent. */
function combining(edge: Edge, senders: Sender[], actor: RouterContext, limitBytes: number): Router {
  const step = edge.to as KeyedStep;
  const { cursor } = actor;
  // A source that was added to the job starts behind the window that it feeds.
  const restored = actor.restoredWatermarkOf(step);
  const stamp = { time: Number.NaN, watermark: -Infinity };
  const writer = new EdgeWriter(step.id, senders, actor, stamp);
  const extractor = new KeyExtractor(edge, step, actor, (behind) => sendUncombined(BEHIND, behind));
  const key: Key = extractor.keys.key;
  const partitions = senders.length;
  const meter = actor.meterOf(step.id);
  const combiner = step.operator.partitioning!.combiner!({
    partitions,
    limitBytes,
    warn: actor.warnerOf(step),
    send: (partition, runs) => writer.push(partition, runs, 0, PARTIALS),
  });

  const release = (watermark: number): void => {
    if (watermark >= combiner.dueAt) combiner.flush(watermark);
    stamp.watermark = cursor.watermark;
  };

  const sendUncombined = (kind: number, item: unknown): void => {
    release(cursor.watermark);
    stamp.time = cursor.time;
    writer.push(partitionOf(key.hash, partitions), item, key.hash, kind);
  };

  // Users' functions run before the combiner changes anything.
  const add = actor.throws.attempted(step.id, (record) => combiner.add(record, key, cursor));

  const push = (record: unknown): void => {
    if (!extractor.admits(record)) return;
    if (cursor.watermark >= combiner.dueAt) release(cursor.watermark);
    // If the sender's watermark has closed one of the record's windows, the receiver's may or may not have.
    const watermark = Math.max(cursor.watermark, restored);
    if (cursor.time - 1 < watermark && combiner.isClosed(cursor.time, watermark)) {
      sendUncombined(RECORD, record);
      return;
    }
    let message: string | false | undefined;
    try {
      message = add(record);
    } catch (error) {
      throw placed(error, { step: step.id, key: show(extractor.keys.pick(record)), record: show(record) });
    }
    if (message === false) sendUncombined(RECORD, record);
    else if (meter.taken.add(record)) meter.sampleKey(record, key.hash, edge.side);
    if (message) actor.reject({ step: step.id, reason: 'decode', message, record });
  };

  return { writer, push, release };
}
