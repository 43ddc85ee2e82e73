import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

/** The data sets are not part of the project. A suite that cannot find them fails, so that it never passes unrun. */
function fileIn(variable: string, name: string): string {
  const folder = process.env[variable];
  if (!folder) throw new Error(`${variable} is not set. Set it to the folder that holds ${name}.`);
  const path = resolve(folder, name);
  if (!existsSync(path)) throw new Error(`${path} does not exist. Set ${variable} to the folder that holds it.`);
  return path;
}

export const dataFile = (name: string): string => fileIn('MILLRACE_DATA', name);
export const paimonFixture = (name: string): string => fileIn('MILLRACE_PAIMON_FIXTURES', name);
