/** The format of a case. Times are whole milliseconds. */

export type Side = 'left' | 'right';

export interface Element {
  key: string;
  value: number;
  ts: number;
  side?: Side;
  /** For a session whose gap is `'dynamic'`. */
  gap?: number;
  /** The times of timers to set, and then of those to delete. */
  register?: number[];
  delete?: number[];
}

export interface Watermark {
  watermark: number | 'min' | 'max';
  side?: Side;
}

export type WindowShape =
  | { type: 'tumbling'; size: number; offset?: number }
  | { type: 'sliding'; size: number; slide: number; offset?: number }
  | { type: 'session'; gap: number | 'dynamic' };

export type FunctionName = 'reduce' | 'aggregate' | 'process';

export type TriggerShape = { purging?: boolean } & (
  | { type: 'eventTime' }
  | { type: 'count'; count: number }
  | { type: 'continuous'; interval: number }
);

export type EvictorShape = { after?: boolean } & ({ type: 'count'; count: number } | { type: 'time'; size?: number });

export interface WindowOperator {
  type: 'window';
  window: WindowShape;
  function: FunctionName;
  trigger?: TriggerShape;
  evictor?: EvictorShape;
  allowedLateness?: number;
  lateOutput?: boolean;
}

export interface CountWindowOperator {
  type: 'countWindow';
  size: number;
  slide?: number;
  function: FunctionName;
}

export interface ProcessOperator {
  type: 'process' | 'coProcess';
  onTimer?: { register?: number; limit?: number; delete?: number };
}

export interface IntervalJoinOperator {
  type: 'intervalJoin';
  lower?: number;
  upper?: number;
  lowerExclusive?: boolean;
  upperExclusive?: boolean;
  lateOutput?: boolean;
}

export interface SharedWindowOperator {
  type: 'windowJoin' | 'coGroup';
  window: WindowShape;
  allowedLateness?: number;
}

export type Operator =
  WindowOperator | CountWindowOperator | ProcessOperator | IntervalJoinOperator | SharedWindowOperator;

export interface Case {
  id: string;
  operator: Operator;
  input: (Element | Watermark)[];
}

export type Row = Record<string, unknown>;
