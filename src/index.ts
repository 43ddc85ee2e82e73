export { type Aggregator, count, type Fold, fold, max, mean, min, sum } from './api/aggregators.js';
export { type Job, job } from './api/job.js';
export { type Context, type Slot, valueState } from './api/state.js';
export type { Flow, Keyed, SourceOptions, Stream, Windowed } from './api/stream.js';
export type { Emit } from './api/types.js';
export { tumbling, type Window } from './api/windows.js';
export {
  type ColumnType,
  type CsvColumns,
  type CsvOptions,
  type CsvRow,
  csv,
  files,
  type JsonlOptions,
  jsonl,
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
  Undecodable,
} from './core/connector.js';
export { type Duration, ms } from './core/duration.js';
export { MillraceError } from './core/errors.js';
export type { Scalar } from './core/key.js';
export type { Reject } from './core/reject.js';
export type { RunOptions } from './runtime/options.js';
export { type App, start } from './runtime/start.js';
export type { Status } from './runtime/status.js';
export type { ValueState } from './state/value-state.js';
