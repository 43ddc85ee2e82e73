import type { Barrier } from '../../checkpoint/protocol/barrier.js';
import type { SplitSnapshot } from '../../checkpoint/stored/snapshot.js';
import type { WatermarkAlignment } from '../../mailbox/watermark-alignment.js';
import type { SourceStep } from '../../plan/logical.js';
import type { Actor, ActorContext } from '../actor.js';
import type { Output } from '../output/output.js';

/** What a worker and its sources tell each other. */
export interface SourceSignals {
  /** While this is true, only bootstrap sources may read. */
  readonly isBootstrapping: boolean;
  /** Reports that this actor has read all its splits of a bootstrap source to their present end. */
  caughtUp(): void;
  /** Reports that this member has emitted its last record. Unless time is kept open, its watermark is infinite. */
  ended(): void;
}

/** What a source's lead and its members are each built from. */
export interface SourceParts {
  readonly plan: SourceStep;
  /** The source's watermark in the restored checkpoint. */
  readonly watermark: number;
  /** If true, the end of the input leaves the watermark at that of the furthest split, and not at Infinity. */
  readonly keepsTimeOpen: boolean;
  readonly context: ActorContext;
  readonly alignment: WatermarkAlignment;
  readonly signals: SourceSignals;
}

export interface LeadParts extends SourceParts {
  /** The restored splits, in the order in which they are assigned to members. */
  readonly splits: readonly SplitSnapshot[];
}

export interface MemberParts extends SourceParts {
  readonly output: Output;
}

/** The one actor of a source that lists its splits. Barriers enter the job here. */
export interface LeadActor extends Actor {
  inject(barrier: Barrier): void;
}
