/** Faults that happen once, however many threads and processes run the job meanwhile. */
import { unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export function arm(root: string, trap: string): void {
  writeFileSync(join(root, `trap ${trap}`), '');
}

/** True for one caller after each `arm`. */
export function springs(root: string, trap: string): boolean {
  try {
    unlinkSync(join(root, `trap ${trap}`));
    return true;
  } catch {
    return false;
  }
}
