/** What a worker says of its steps when it is asked, about once a second, beyond what its counters hold. */
import type { RejectReason } from '../../contracts/reject.js';

export interface KeySample {
  /** Shortened text. */
  readonly key: string;
  /** About how many it has had since the last probe. */
  readonly records: number;
}

export interface RejectSample {
  readonly step: string;
  readonly reason: RejectReason;
  readonly message: string;
  readonly record: string;
  readonly position: string | undefined;
}

export interface SplitStanding {
  readonly name: string;
  readonly watermark: number;
  /** How long it has been asked for records without giving any. */
  readonly silentMs: number;
  readonly pending: number;
}

/** The open splits that one worker reads. */
export interface SplitsStanding {
  /** Of those that are not idle, the one furthest behind in event time. */
  readonly slowest: SplitStanding | undefined;
  readonly highestWatermark: number;
  /** That of the one that has been silent for the shortest time. Infinity if there is none. */
  readonly silentMs: number;
}

export interface StepProbe {
  readonly step: string;
  /** The commonest first. */
  readonly keys: readonly KeySample[];
  readonly rejects: readonly RejectSample[];
  readonly splits: SplitsStanding | undefined;
}

export interface Probe {
  readonly steps: readonly StepProbe[];
  readonly isBootstrapping: boolean;
}
