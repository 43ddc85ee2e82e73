/** What passes between a job's workers and the program that started it, for inputs and outputs. */

import { weighValue } from '../../data/codec/weigh.js';
import { decodeValue, encodeValue } from '../../data/stored/value.js';
import type { ConnectorContext, Read, SinkWriter } from '../connector.js';
import type { ClusterLink } from './cluster.js';

/** The name of an input's only split. Its position counts records. */
export const PUSHED_SPLIT = 'pushed';

/** A read of an input, with the epoch (`actors/epoch.ts`) that follows its records. */
export interface EpochRead extends Read<unknown, number> {
  readonly epoch: number;
}

export interface InputChunk extends Pick<EpochRead, 'position' | 'pending' | 'epoch'> {
  readonly parts: Uint8Array;
}

/** A durable file of an output's batches, which a checkpoint is yet to commit. */
export interface PreparedFile {
  readonly name: string;
  readonly batches: number;
  readonly sizeBytes: number;
}

/** The files among what a sink has prepared. There are none if it is not an output. */
export function preparedFilesIn(prepared: readonly unknown[]): PreparedFile[] {
  return prepared.flat().filter((file): file is PreparedFile => {
    const { name, batches } = (file ?? {}) as Partial<PreparedFile>;
    return typeof name === 'string' && typeof batches === 'number';
  });
}

/** A range of a host log's offsets, from `start` up to `end`. They are record counts, or an output's batch ids. */
export interface LogExtent {
  readonly start: number;
  readonly end: number;
}

export interface HostLink {
  /** Waits for records after `from`, or for an epoch other than the one that the caller has. */
  readInput(input: string, from: number | undefined, epoch: number): Promise<InputChunk>;
  /** Resolves with whether the host is too far behind to be given more. */
  writeOutput(output: string, worker: number, batch: Uint8Array): Promise<boolean>;
  roomInOutput(output: string): Promise<void>;
  prepareOutput(output: string, worker: number): Promise<PreparedFile[]>;
  commitOutput(output: string, files: readonly PreparedFile[]): Promise<void>;
  abandonOutput(output: string): Promise<void>;
}

/** The context that connectors really get. A simulation has no host, and replaces the inputs and outputs. */
export interface HostContext extends ConnectorContext {
  readonly host: HostLink | undefined;
  /** Undefined unless the job runs on a cluster. */
  readonly cluster?: ClusterLink | undefined;
}

export interface HeldWriter<T, Commit> extends SinkWriter<T, Commit> {
  /** Called after each other call. While it is pending the writer gets no records, but barriers may overtake them. */
  room?(): Promise<void> | undefined;
}

const SIZE_BYTES = 4;
const PART_BYTES = 2 * 1024 * 1024;

/** A part is a 32-bit size and an encoded array of records. Host logs store runs of parts, so this is a stored format. */
export function partOf(records: readonly unknown[]): Buffer {
  const bytes = encodeValue(records);
  const part = Buffer.allocUnsafe(SIZE_BYTES + bytes.length);
  part.writeUInt32LE(bytes.length);
  part.set(bytes, SIZE_BYTES);
  return part;
}

/** Gathers records into parts that the host can decode in one go. */
export class PartCutter {
  private readonly whole: unknown[][] = [];
  private open: unknown[] = [];
  private openBytes = 0;

  constructor(private readonly maxRecords: number) {}

  /** Reports whether any part is whole. */
  add(records: readonly unknown[]): boolean {
    for (const record of records) {
      this.openBytes += weighValue(record);
      if (this.open.push(record) === this.maxRecords || this.openBytes >= PART_BYTES) this.cut();
    }
    return this.whole.length > 0;
  }

  /** Ends the open part, however small it is. */
  cut(): void {
    if (this.open.length > 0) this.whole.push(this.open);
    this.open = [];
    this.openBytes = 0;
  }

  *take(): Generator<Buffer> {
    for (const records of this.whole.splice(0)) yield partOf(records);
  }
}

export function recordsIn(parts: Uint8Array): unknown[] {
  const view = new DataView(parts.buffer, parts.byteOffset, parts.byteLength);
  const records = [];
  for (let at = 0; at < parts.length; ) {
    const end = at + SIZE_BYTES + view.getUint32(at, true);
    for (const record of decodeValue(parts.subarray(at + SIZE_BYTES, end)) as unknown[]) records.push(record);
    at = end;
  }
  return records;
}
