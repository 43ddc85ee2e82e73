import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

/** The data sets are not part of the project. A suite that cannot find them fails, so that it never passes unrun. */
export function dataFile(name: string): string {
  const folder = process.env.MILLRACE_DATA;
  if (!folder) throw new Error(`MILLRACE_DATA is not set. Set it to the folder that holds ${name}.`);
  const path = resolve(folder, name);
  if (!existsSync(path)) throw new Error(`${path} does not exist. Set MILLRACE_DATA to the folder that holds it.`);
  return path;
}
