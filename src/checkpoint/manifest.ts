import type { CheckpointStorage } from '../core/storage.js';
import { type Format, footer, header, readDescription } from './envelope.js';
import type { StepSnapshot } from './snapshot.js';

const FORMAT: Format = { magic: 'MRMF', version: 1 };

/** A checkpoint is complete once its manifest exists. Number 0 is empty: it records `run` before any sink uses it. */
export interface Manifest {
  readonly checkpoint: number;
  readonly run: string;
  /** Every source had ended. */
  readonly isFinished: boolean;
  readonly steps: readonly StepSnapshot[];
}

export function manifestName(checkpoint: number): string {
  return `${checkpoint}.manifest`;
}

export async function writeManifest(storage: CheckpointStorage, manifest: Manifest): Promise<void> {
  const bytes = Buffer.concat([header(FORMAT), footer(manifest)]);
  const file = await storage.create(manifestName(manifest.checkpoint));
  try {
    await file.append(bytes);
    await file.finish();
  } catch (error) {
    await file.discard();
    throw error;
  }
}

/** A damaged manifest is an error. Falling back to an older one could repeat output that has been committed. */
export async function readLatestManifest(storage: CheckpointStorage): Promise<Manifest | undefined> {
  const numbers = (await storage.list()).flatMap((name) => /^(\d+)\.manifest$/.exec(name)?.[1] ?? []).map(Number);
  if (numbers.length === 0) return undefined;
  return (await readDescription(storage, manifestName(Math.max(...numbers)), FORMAT)) as Manifest;
}
