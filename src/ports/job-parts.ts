import type { CheckpointStorage } from '../contracts/checkpoint-storage.js';

/** The job's settings, as far as its ports need them. */
export interface PortSettings {
  readonly dir: string | undefined;
  readonly from: string | undefined;
  readonly worker: { readonly workers: number; readonly isTemporary: boolean };
  readonly checkpoint: { readonly storage: string | CheckpointStorage | undefined; readonly timeoutMs: number };
}

/** A job's folder, held by this run alone. */
export interface JobFolder {
  readonly root: string;
  /** Where checkpoints go, unless the user has a storage of their own. */
  readonly checkpoints: string;
  /** The partitions' LMDBs. They can always be built anew, so they are no stored format. */
  readonly evicted: string;
  /** Checkpoint files on their way to the user's storage. */
  readonly spool: string;
  /** Lets another run have it. */
  release(): Promise<void>;
  /** Deletes it, if it is temporary. At the latest that happens when the process exits. */
  remove(): Promise<void>;
  /** After `release`: runs `work` with the folder held again, unless another run has it. */
  revisit<T>(work: () => Promise<T>): Promise<T | undefined>;
}
