/**
 * The records that a barrier overtook at one actor, in the order in which it was going to handle them, each with the
 * watermark that it was going to have then. An in-flight file is a list of encoded `StoredBatch`es.
 */

import type { GroupRange } from '../../data/stored/key.js';
import { decodeValue, encodeValue } from '../../data/stored/value.js';
import { BATCH_RECORDS, Batch, BEHIND, PARTIALS } from '../../mailbox/batch.js';
import { BROADCAST } from '../../plan/logical.js';
import { runsWithin } from '../../state/stored/runs.js';
import type { InputPart } from './snapshot.js';

/** In a file, these times mark the items that are not plain records. */
const STORED_TIMES: Readonly<Record<number, number>> = { [PARTIALS]: Infinity, [BEHIND]: -Infinity };

interface StoredBatch {
  readonly side: number;
  readonly records: readonly unknown[];
  readonly times: Float64Array;
  readonly watermarks: Float64Array;
  readonly hashes: Int32Array;
  /** The watermark after the records. */
  readonly watermark: number;
}

/** What an actor does before its live input: it goes from the watermark `start`, through `batches`, to `end`. */
export interface Replay {
  readonly start: number;
  readonly batches: Batch[];
  readonly end: number;
}

interface ReplayOptions {
  /** The snapshots of every actor that may have held records for this one. */
  readonly parts: readonly InputPart[];
  readonly end: number;
  readonly groups: GroupRange;
  owns(hash: number): boolean;
  load(file: string): Promise<readonly Uint8Array[]>;
}

/** One record, or without an `index`, the watermark after its batch. */
interface Item {
  readonly watermark: number;
  readonly batch?: StoredBatch;
  readonly index?: number;
  readonly record?: unknown;
}

/**
 * Encodes batches without the first `handled` records, and without broadcast changes, which a restart sends again. The
 * result is empty if the batches hold no other record.
 */
export function encodeInFlight(batches: readonly Batch[], handled: number): Uint8Array[] {
  const stored = batches.map((batch, i) => {
    const { side, records, times, watermarks, hashes, count, ceiling, watermark } = batch;
    const from = i === 0 ? handled : 0;
    const to = side < BROADCAST ? count : from;
    return {
      side,
      records: records.slice(from, to),
      times: times.slice(from, to).map((time, at) => STORED_TIMES[batch.kindAt(from + at)] ?? time),
      watermarks: watermarks.slice(from, to).map((own) => Math.min(own, ceiling)),
      hashes: hashes.slice(from, to),
      watermark,
    } satisfies StoredBatch;
  });
  if (stored.every(({ records }) => records.length === 0)) return [];
  return stored.map((batch) => new Uint8Array(encodeValue(batch)));
}

/**
 * After a rescale, one actor takes over from several, which stood at different watermarks. It starts at the lowest
 * and merges their records by watermark, so each record keeps its order and sees the time that it would have.
 */
export async function replayOf(options: ReplayOptions): Promise<Replay> {
  const { parts, end } = options;
  const start = Math.min(end, ...parts.map((part) => part.start));
  const items = (await Promise.all(parts.map((part) => itemsOf(part, options)))).flat();
  // As in a live run, the last finite watermark comes before the end. What fires and expires at the end depends on it.
  if (end === Infinity && start < end) items.push({ watermark: Math.max(start, ...parts.map((part) => part.highest)) });
  items.sort((a, b) => Number(a.watermark > b.watermark) - Number(a.watermark < b.watermark));
  if (end > start) items.push({ watermark: end });
  return { start, batches: batchesOf(items), end };
}

async function itemsOf(part: InputPart, { end, groups, owns, load }: ReplayOptions): Promise<Item[]> {
  const items: Item[] = [];
  let watermark = Math.min(part.start, end);
  for (const bytes of part.inFlight === undefined ? [] : await load(part.inFlight.file)) {
    const batch = decodeValue(bytes) as StoredBatch;
    for (const [index, record] of batch.records.entries()) {
      watermark = Math.max(watermark, Math.min(batch.watermarks[index]!, end));
      if (batch.times[index] === STORED_TIMES[PARTIALS]) {
        items.push({ watermark, batch, index, record: runsWithin(record as Int32Array, groups) });
      } else if (owns(batch.hashes[index]!)) {
        items.push({ watermark, batch, index, record });
      }
    }
    watermark = Math.max(watermark, Math.min(batch.watermark, end));
    items.push({ watermark });
  }
  return items;
}

function batchesOf(items: readonly Item[]): Batch[] {
  const batches: Batch[] = [];
  for (const { watermark, batch: from, index = 0, record } of items) {
    let batch = batches.at(-1);
    // The end of the input has a batch to itself, as it has when it comes live.
    const isEnd = watermark === Infinity && batch?.watermark !== Infinity;
    if (batch === undefined || isEnd || (from && (batch.count === BATCH_RECORDS || batch.side !== from.side))) {
      batch = Batch.acquire([], 0);
      batch.side = from?.side ?? 0;
      batches.push(batch);
    }
    batch.watermark = watermark;
    if (from === undefined) continue;
    batch.records.push(record);
    const time = from.times[index]!;
    if (Math.abs(time) === Infinity) batch.setKind(batch.count, time === STORED_TIMES[PARTIALS] ? PARTIALS : BEHIND);
    batch.times[batch.count] = time;
    batch.hashes[batch.count] = from.hashes[index]!;
    batch.watermarks[batch.count++] = watermark;
  }
  return batches;
}
