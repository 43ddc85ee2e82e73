export { type Aggregator, count, type Fold, fold, max, mean, min, sum, top } from './api/aggregators.js';
export type { AsyncBatchOptions, AsyncOptions } from './api/async.js';
export { type Calendar, calendar } from './api/calendar.js';
export { registerCodec } from './api/codec.js';
export { approxDistinct, bitmapDistinct, distinct } from './api/distinct.js';
export { type Job, job } from './api/job.js';
export type { Counter, Gauge } from './api/metrics.js';
export type { BroadcastTable, Context, Fired } from './api/process.js';
export {
  aggregatingState,
  listState,
  mapState,
  reducingState,
  type Slot,
  type SlotOptions,
  timer,
  valueState,
} from './api/state.js';
export type {
  Flow,
  Input,
  JoinOptions,
  Keyed,
  Output,
  SourceOptions,
  SourceStream,
  Stream,
  Windowed,
  WindowOf,
  WindowRow,
} from './api/stream.js';
export type { Change, Grouped, LatestOptions, Table, TableOptions } from './api/table.js';
export type { Emit } from './api/types.js';
export {
  countWindow,
  evictors,
  session,
  sliding,
  triggers,
  tumbling,
  type Window,
  type WindowOptions,
} from './api/windows.js';
export {
  type CsvColumns,
  type CsvColumnType,
  type CsvFilesOptions,
  type CsvOptions,
  type CsvRow,
  csv,
  type FileColumns,
  type FileColumnType,
  type FileRow,
  files,
  type JsonlFilesOptions,
  type JsonlOptions,
  jsonl,
  type ParquetFilesOptions,
} from './connectors/files/index.js';
export { stdout } from './connectors/stdout/index.js';
export type {
  BlockRead,
  BlockSource,
  ConnectorContext,
  Decoded,
  Read,
  Sink,
  SinkWriter,
  Source,
  SplitState,
  Undecodable,
} from './core/connector.js';
export { type Duration, ms } from './core/duration.js';
export { type ErrorPlace, MillraceError } from './core/errors.js';
export type { Scalar } from './core/key.js';
export type { Reject, RejectReason } from './core/reject.js';
export type { OpenStateStore, StateChange, StateEntry, StateStore } from './core/state-store.js';
export type { CheckpointStorage } from './core/storage.js';
export type { Evictor, Trigger, TriggerAction, TriggerContext } from './core/window-spec.js';
export type { AggregatingState, ReducingState } from './operators/process/handles.js';
export type { CheckpointOptions } from './runtime/checkpoint-options.js';
export type { Logger } from './runtime/monitor/journal.js';
export type { CheckpointStatus, Diagnosis, PartitionStatus, Status, StepStatus } from './runtime/monitor/types.js';
export type { RunOptions } from './runtime/options.js';
export type { InputPort, OutputBatch, Receipt, TablePort } from './runtime/ports/types.js';
export type { RestartOptions } from './runtime/restarts.js';
export { type App, type StopOptions, start } from './runtime/start.js';
export type { ListState } from './state/list-state.js';
export type { MapState } from './state/map-state.js';
export type { Timer } from './state/timer-state.js';
export type { ValueState } from './state/value-state.js';
