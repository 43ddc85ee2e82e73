/** What a job says of itself. Rates and shares of time are those of the last five seconds. */
import type { RejectReason } from '../contracts/reject.js';

/** How a job stands. Counts start at 0 with each run: what a resumed or restarted job reads again is counted again. */
export interface Status {
  state: 'running' | 'finished' | 'stopped' | 'failed';
  /** It runs, is not recovering from a failure, has no worker that is stuck or service that is away, and its last checkpoint did not fail. */
  healthy: boolean;
  /** What keeps it from output, slows it or fills its state, each with the remedy. The gravest come first. */
  diagnoses: Diagnosis[];
  /** Records that sources have read, undecodable ones included. */
  recordsIn: number;
  /** Records given to sinks, committed or not. A sink that gets nothing but `flow.rejects` is left out. */
  recordsOut: number;
  /** The rate of `recordsIn`. */
  recordsInPerSecond: number;
  /** The rate of `recordsOut`. */
  recordsOutPerSecond: number;
  /** Every step and reason that has any. */
  rejects: { step: string; reason: RejectReason; count: number }[];
  /** The share of the input that has been read, from 0 to 1, if every source knows its size. */
  progress: number | undefined;
  /** The lowest of the steps' watermarks: -Infinity until they all have one, and Infinity once the input has ended. */
  watermark: number;
  /** The source and split that are furthest behind in event time, such as `orders: a.csv`. */
  heldBy: string | undefined;
  /** Checkpoints that this run has completed. */
  checkpoints: number;
  /** Checkpoints that timed out, or that the storage did not take. */
  failedCheckpoints: number;
  /** Since the last complete checkpoint, or since the start if this run has had none. */
  checkpointAgeMs: number;
  /** The last complete one. */
  lastCheckpoint: CheckpointStatus | undefined;
  /** How often the job has failed and started again. `recentFailures` says why. */
  restarts: number;
  /** The checkpoint that this run started from, if any. */
  resumedFrom: number | undefined;
  /** What has looked wrong though the job went on, each with what to do. */
  warnings: string[];
  /** Each comes after those that feed it. */
  steps: StepStatus[];
  /** Those of `flow.counter` and `flow.gauge`. Only a counter has a `total`, and a gauge is NaN until it is set. */
  userMetrics: {
    name: string;
    kind: 'counter' | 'gauge';
    help: string;
    total: number | undefined;
    byWorker: number[];
  }[];
  /** Up to 60, failed ones included, the latest last. */
  recentCheckpoints: CheckpointStatus[];
  /** A sample of up to 50, shared evenly among steps and reasons, the latest last. `record` is shortened text. */
  recentRejects: {
    at: number;
    step: string;
    reason: RejectReason;
    message: string;
    record: string;
    position: string | undefined;
  }[];
  /** Up to 20 causes of a restart, of a failed checkpoint or of the job's end, the latest last. */
  recentFailures: { at: number; step: string | undefined; message: string }[];
}

/** Something that holds the job back now. Match on `kind` and `step`: `problem` and `remedy` are for people. */
export interface Diagnosis {
  kind:
    | 'restarting'
    | 'stuck'
    | 'outage'
    | 'failing-checkpoints'
    | 'rejecting'
    | 'time-held'
    | 'quiet-source'
    | 'hot-key'
    | 'bottleneck'
    | 'slow-checkpoints'
    | 'growing-state';
  step: string | undefined;
  problem: string;
  remedy: string;
}

/** One checkpoint of this run, complete or failed. `startedAt` is in milliseconds since 1970. */
export interface CheckpointStatus {
  number: number;
  startedAt: number;
  /** From its barrier to its manifest, or to its failure. */
  durationMs: number;
  /** The longest that any step waited for the barrier on one input after it had come on another. */
  alignmentMs: number;
  /** Since the checkpoint before, compaction included. */
  writtenBytes: number;
  /** Of all the files that it needs. */
  sizeBytes: number;
  /** Of the records that its barrier overtook. */
  inFlightBytes: number;
  /** Why it failed. Its sizes are then 0. */
  failure: string | undefined;
}

/** One worker's part of a step. */
export interface PartitionStatus {
  /** What it has taken: for a source, what it has read. */
  recordsIn: number;
  /** What it has emitted, before the maps and filters after it: for a sink, what it has written. */
  recordsOut: number;
  /** Estimated from a sample of the records, by their size in memory. */
  bytesIn: number;
  bytesOut: number;
  recordsInPerSecond: number;
  recordsOutPerSecond: number;
  bytesInPerSecond: number;
  bytesOutPerSecond: number;
  /** Records in its mailbox. For a source, what is unread in its own unit: bytes of files, or messages of Kafka. */
  pending: number;
  /** For a source, what its server keeps only for its sake, such as the log that a PostgreSQL slot holds. */
  retainedBytes: number;
  /** The share of time in which it computes, or waits for a service or for its state's disk. */
  busy: number;
  /** The share in which it waits for room in a later step's mailbox. */
  backpressured: number;
  /** The rest. */
  idle: number;
  /** Of its fullest channel, from 0 to 1. */
  mailboxFill: number;
  /** That of its input, or a source's own. Undefined without event time, and while it is idle. */
  watermark: number | undefined;
  /** How far the watermark is behind the clock, if it is finite. */
  lagMs: number | undefined;
  /** Values, map entries, chunks of lists, rows and open windows, cached or not. */
  stateEntries: number;
  /** Of the state that is in memory. */
  cacheBytes: number;
  /** The share of lookups that did not go to the state store. Undefined if there were none. */
  cacheHitRate: number | undefined;
  timers: number;
}

/** Its partitions together: counts are added, shares of time averaged, and the watermark and mailbox are the worst. */
export interface StepStatus extends PartitionStatus {
  id: string;
  kind:
    | 'source'
    | 'process'
    | 'window'
    | 'join'
    | 'pattern'
    | 'rank'
    | 'table'
    | 'lookup'
    | 'async'
    | 'rejects'
    | 'sink';
  /** The ids of the steps that feed it. */
  inputs: string[];
  /** Of its state in the last checkpoint. */
  stateBytes: number;
  /** Up to three keys that each have a tenth or more of its records, by a sample. `key` is shortened text. */
  hotKeys: { key: string; share: number; partition: number }[];
  /** By worker. */
  partitions: PartitionStatus[];
}

/** The whole job at one moment, for charts. */
export interface HistoryPoint {
  readonly at: number;
  /** Since the point before. */
  readonly recordsInPerSecond: number;
  readonly recordsOutPerSecond: number;
  readonly lagMs: number | undefined;
}
