import { mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

let root: string | undefined;

export function removeScratch(): void {
  // A failed check leaves its job running until the process exits, and the job may still be adding files.
  if (root !== undefined) rmSync(root, { recursive: true, force: true, maxRetries: 5 });
}

/** An empty folder that is removed when this process ends, by a signal too. */
export function scratchFolder(): string {
  if (root === undefined) {
    root = mkdtempSync(join(tmpdir(), 'millrace-bench-'));
    process.once('exit', removeScratch);
    for (const signal of ['SIGINT', 'SIGTERM'] as const) {
      process.once(signal, () => process.exit(128 + constants.signals[signal]));
    }
  }
  return mkdtempSync(join(root, 'part-'));
}
