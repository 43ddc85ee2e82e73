import type { Plan } from '../../plan/physical.js';
import type { CheckpointHistory } from '../checkpoint-history.js';
import type { Readings } from '../steps.js';
import type { Status, StepStatus } from '../types.js';

/** All that a diagnosis may go by. */
export interface Evidence extends Readings {
  readonly plan: Plan;
  readonly recentRejects: Status['recentRejects'];
  readonly recentFailures: Status['recentFailures'];
  /** In the plan's order. */
  readonly steps: readonly StepStatus[];
  readonly checkpoints: CheckpointHistory;
  readonly checkpointEveryMs: number;
  readonly keepsTimeOpen: boolean;
  /** How long the source has read nothing, in this attempt. */
  quietMs(source: string): number;
}

/** A pause is worth a word after this long. */
export const PATIENCE_MS = 10_000;
