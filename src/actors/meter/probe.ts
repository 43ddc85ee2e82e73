/** The measurements that do not fit in counters. The main thread asks each worker for them about once a second. */
import type { RejectReason } from '../../contracts/reject.js';

interface KeySample {
  /** The key, as shortened text. */
  readonly key: string;
  /** An estimate of the key's records since the last probe. */
  readonly records: number;
}

export interface RejectSample {
  readonly step: string;
  readonly reason: RejectReason;
  readonly message: string;
  readonly record: string;
  readonly position: string | undefined;
}

export interface SplitProbe {
  readonly name: string;
  readonly watermark: number;
  /** How long the split has been asked for records without giving any. */
  readonly silentMs: number;
  readonly pending: number;
}

/** The open splits that one worker reads. */
export interface SplitsProbe {
  /** The split that is furthest behind in event time, among those that are not idle. */
  readonly slowest: SplitProbe | undefined;
  readonly highestWatermark: number;
  /** The shortest silence of any open split, or Infinity if there is none. */
  readonly silentMs: number;
}

export interface StepProbe {
  readonly step: string;
  /** The most frequent keys, in descending order. */
  readonly keys: readonly KeySample[];
  readonly rejects: readonly RejectSample[];
  readonly splits: SplitsProbe | undefined;
}

export interface Probe {
  readonly steps: readonly StepProbe[];
  readonly isBootstrapping: boolean;
}
