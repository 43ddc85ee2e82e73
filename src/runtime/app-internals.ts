/** What the dashboard knows of a job beyond its `App`. */
import type { Latch } from '../base/async/latch.js';
import type { StateOverview, StatePage, StateQuery } from '../checkpoint/inspect/types.js';
import type { HistoryPoint } from '../monitor/types.js';
import type { App } from './start.js';

export interface AppInternals {
  /** The file name of the job's module. */
  readonly name: string;
  readonly startedAt: number;
  /** Opens as soon as the status says how the job has ended. */
  readonly ended: Latch;
  /** A point for each second of the last ten minutes. */
  history(): readonly HistoryPoint[];
  /** These read the latest complete checkpoint, and reject with a `MillraceError` while the job is not running. */
  stateOverview(): Promise<StateOverview>;
  statePage(query: StateQuery): Promise<StatePage>;
}

export const appInternals = new WeakMap<object, AppInternals>();

/** What the dashboard knows of a `Standby`: the job once it runs, and otherwise why it does not. */
export type StandbyPhase = App | 'standby' | 'starting' | 'ended';

export const standbyPhases = new WeakMap<object, () => StandbyPhase>();
