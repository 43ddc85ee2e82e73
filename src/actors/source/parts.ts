import type { Barrier } from '../../checkpoint/protocol/barrier.js';
import type { SplitSnapshot } from '../../checkpoint/stored/snapshot.js';
import type { Pace } from '../../mailbox/pace.js';
import type { SourceStep } from '../../plan/logical.js';
import type { Actor, ActorContext } from '../actor.js';
import type { Output } from '../output/output.js';

/** Between a worker and its sources. */
export interface SourceSignals {
  /** Only bootstrap sources may read yet. */
  readonly isBootstrapping: boolean;
  /** The splits that this actor reads for a bootstrap source have all been read to their present end. */
  caughtUp(): void;
  /** This member has emitted all that it ever will. Unless time is kept open, its watermark is infinite. */
  ended(): void;
}

/** What a source's lead and its members are each built from. */
export interface SourceParts {
  readonly plan: SourceStep;
  /** The source's watermark in the checkpoint that it starts from. */
  readonly watermark: number;
  /** The end of its input leaves its watermark where the furthest split got to. */
  readonly keepsTimeOpen: boolean;
  readonly context: ActorContext;
  readonly pace: Pace;
  readonly signals: SourceSignals;
}

export interface LeadParts extends SourceParts {
  /** Those that it starts with, in the order in which they are dealt. */
  readonly splits: readonly SplitSnapshot[];
}

export interface MemberParts extends SourceParts {
  readonly output: Output;
}

/** Where barriers enter a job. */
export interface LeadActor extends Actor {
  inject(barrier: Barrier): void;
}
