import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Looks for `path` in the folder and then in each above it. */
export function nearest(folder: string, path: string): string | undefined {
  if (existsSync(join(folder, path))) return join(folder, path);
  return folder === dirname(folder) ? undefined : nearest(dirname(folder), path);
}
