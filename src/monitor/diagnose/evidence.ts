import type { Plan } from '../../plan/physical.js';
import type { Activity } from '../activity.js';
import type { CheckpointHistory } from '../checkpoint-history.js';
import type { Logger } from '../journal.js';
import type { Recovery } from '../recovery.js';
import type { Readings } from '../steps.js';
import type { Status, StepStatus } from '../types.js';

/** The job's settings, as far as its status needs them. */
export interface BoardSettings {
  readonly from: string | undefined;
  readonly fromCheckpoint: number | undefined;
  readonly logger: Logger | undefined;
  readonly worker: { readonly workers: number; readonly keepsTimeOpen: boolean };
  readonly checkpoint: { readonly everyMs: number };
}

/** All that a diagnosis may go by. */
export interface Evidence extends Readings {
  readonly plan: Plan;
  readonly recentRejects: Status['recentRejects'];
  /** In the plan's order. */
  readonly steps: readonly StepStatus[];
  readonly checkpoints: CheckpointHistory;
  readonly settings: BoardSettings;
  readonly activity: Activity;
  readonly recovery: Recovery;
}

/** A pause is worth a word after this long. */
export const PATIENCE_MS = 10_000;
