export {
  type Aggregator,
  count,
  type Fold,
  first,
  fold,
  last,
  max,
  maxBy,
  mean,
  min,
  minBy,
  sum,
  top,
} from './api/aggregates/aggregators.js';
export { decimal } from './api/aggregates/decimal.js';
export { approxDistinct, bitmapDistinct, distinct } from './api/aggregates/distinct.js';
export { approxPercentile, percentile, stddev, variance } from './api/aggregates/statistics.js';
export type { AsyncBatchOptions, AsyncOptions } from './api/async.js';
export { type Calendar, calendar } from './api/calendar.js';
export { registerCodec } from './api/codec.js';
export { type Job, job } from './api/job.js';
export type { Counter, Gauge } from './api/metrics.js';
export type { Match, MatchOptions, Pattern, PatternStart, Quantifier, TimedOutMatch } from './api/pattern.js';
export { present } from './api/present.js';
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
export type { Change, Grouped, LatestOptions, Table, TableChanges, TableOptions } from './api/table.js';
export type { Emit } from './api/types.js';
export {
  countWindow,
  cumulative,
  evictors,
  session,
  sliding,
  triggers,
  tumbling,
  type Window,
  type WindowOptions,
} from './api/windows.js';
export { type Duration, ms } from './base/duration.js';
export { type ErrorPlace, MillraceError } from './base/errors.js';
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
  type JsonlColumnsOptions,
  type JsonlFilesOptions,
  type JsonlOptions,
  jsonl,
  lines,
  type ParquetFilesOptions,
} from './connectors/files/index.js';
export { stdout } from './connectors/stdout/index.js';
export type { CheckpointStorage } from './contracts/checkpoint-storage.js';
export type {
  BlockRead,
  BlockSource,
  ConnectorContext,
  Decoded,
  Read,
  RowChange,
  Sink,
  SinkWriter,
  Source,
  SplitState,
  Undecodable,
} from './contracts/connector.js';
export type { Reject, RejectReason } from './contracts/reject.js';
export type { OpenStateStore, StateChange, StateEntry, StateStore } from './contracts/state-store.js';
export type { Evictor, Trigger, TriggerAction, TriggerContext } from './contracts/windows.js';
export type { Decimal } from './data/decimal.js';
export type { Scalar } from './data/stored/key.js';
export type { Logger } from './monitor/journal.js';
export type { CheckpointStatus, Diagnosis, PartitionStatus, Status, StepStatus } from './monitor/types.js';
export type { AggregatingState, ReducingState } from './operators/process/handles.js';
export type { InputPort, OutputBatch, Receipt, TablePort } from './ports/types.js';
export type { CheckpointOptions } from './runtime/settings/checkpoint-options.js';
export type { RunOptions } from './runtime/settings/options.js';
export { type Standby, standby } from './runtime/standby/standby.js';
export { type App, type StopOptions, start } from './runtime/start.js';
export type { RestartOptions } from './runtime/supervisor/restarts.js';
export type { ListState } from './state/collections/list-state.js';
export type { MapState } from './state/collections/map-state.js';
export type { ValueState } from './state/collections/value-state.js';
export type { Timer } from './state/timers/timer-state.js';
