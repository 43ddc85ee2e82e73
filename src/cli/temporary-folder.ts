import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A folder that goes with the process, even if that exits without waiting for its job, as it does after `| head`. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-'));
  process.on('exit', () => {
    // The storage thread may still be adding files.
    rmSync(folder, { recursive: true, force: true, maxRetries: 5, retryDelay: 10 });
  });
  return folder;
}
