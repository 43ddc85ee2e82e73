import { checkCount } from '../base/check.js';
import { MillraceError } from '../base/errors.js';
import type { VersionSpec } from '../plan/logical.js';
import { checkReturning } from './check.js';

/** Lets the form of stored values change between two runs of a job. */
export interface Versioned<V> {
  /** A whole number, 0 by default. Raise it when the form changes. */
  version?: number;
  /** Called at the start for each value that was stored under a lower version. It returns the value's present form. */
  migrate?(old: unknown, from: number): V;
}

export const VERSION_OPTIONS = ['version', 'migrate'] as const;

export function versionOf({ version = 0, migrate }: Versioned<unknown>): VersionSpec {
  checkCount('`version`', version, 0);
  if (migrate === undefined) return { version, migrate };
  if (version === 0)
    throw new MillraceError('`migrate` would never run. Give `version` a number above the stored one.');
  return { version, migrate: checkReturning('`migrate`', migrate) };
}
