import type { Latency } from '../latency/histogram.js';
import type { Shape } from '../shape.js';
import type { DiskUse } from './disk.js';

/** One run of one job on one engine. */
export interface Trial extends Shape {
  readonly engine: 'millrace' | 'flink';
  readonly workload: string;
  readonly events: number;
  readonly parallelism: number;
  /** 0 turns them off. */
  readonly checkpointMs: number;
  /** Millrace's `lmdb`, `memory` or Redis URL; Flink's `hashmap` or `rocksdb`. */
  readonly backend?: string;
  readonly isUnaligned?: boolean;
  /** A file of views for `jsonl`. */
  readonly input?: string;
  readonly rate?: number;
  readonly warmUpEvents?: number;
  /** Sampling the disk takes time from the job, so it is done only if asked. */
  readonly watchesDisk?: boolean;
  /** Anonymous memory is then sampled from outside, for an engine that does not report it. */
  readonly watchesMemory?: boolean;
  /** For Millrace. */
  readonly memory?: string;
  readonly isUncombined?: boolean;
  /** For Flink. */
  readonly collector?: 'parallel' | 'g1' | 'z' | 'shenandoah';
  readonly bufferTimeoutMs?: number;
  /** Runs the workload as Flink SQL, in this one of its `SQL_FORMS`. */
  readonly sql?: string;
  /** The text of a Nexmark query, for Flink SQL. */
  readonly nexmark?: string;
  /** Millrace's job, if its module is not named after the workload. */
  readonly module?: string;
}

/** The line of JSON that an engine's process prints. */
export interface Report {
  readonly events: number;
  /** From the first event to the end of the last checkpoint. */
  readonly seconds: number;
  readonly results: number;
  readonly checksum: number;
  readonly checkpoints: number;
  /** The kernel's `VmHWM`, when the job has ended. */
  readonly peakRssMb: number;
  readonly peakAnonymousMb?: number;
  /** All the buffers that the main thread has made for the job, which include the mailboxes' rings. */
  readonly buffersMb?: number;
  readonly histogram?: readonly number[];
}

export interface Result extends Trial, Omit<Report, 'histogram'> {
  readonly eventsPerSecond: number;
  /** From starting the process to its exit. */
  readonly wallSeconds: number;
  readonly peakDiskMb?: number;
  /** The parts of Millrace's folder, each at its own peak. */
  readonly storeDisk?: DiskUse;
  readonly checkpointsDisk?: DiskUse;
  readonly latency?: Latency;
}
