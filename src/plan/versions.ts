/** The versions that users give the form of their stored values. */
import { synchronous } from '../base/callback.js';
import type { Upgrade } from '../state/cache/restoration.js';
import { columnsOf, type KeyedStep, type VersionSpec } from './logical.js';

/** By the name of the state, of the aggregate, or `ROWS`. One that is missing is 0. */
export type Versions = ReadonlyMap<string, number>;

export const ROWS = 'rows';

export function versionSpecsOf(step: KeyedStep): Map<string, VersionSpec> {
  if (step.kind === 'table' && !('columns' in step.merge)) return new Map([[ROWS, step]]);
  const named = step.kind === 'process' ? step.state : columnsOf(step);
  return new Map(
    Object.entries(named).flatMap(([name, declared]) => {
      const spec = declared.kind === 'aggregating' ? declared.of : declared;
      return 'version' in spec ? [[name, spec]] : [];
    }),
  );
}

export function versionsOf(step: KeyedStep): Versions {
  return new Map([...versionSpecsOf(step)].flatMap(([name, { version }]) => (version > 0 ? [[name, version]] : [])));
}

/** What brings the stored values of that name up to date, unless they are, or nothing can. */
export function upgradeOf(step: KeyedStep, name: string, stored: Versions | undefined): Upgrade | undefined {
  const { version = 0, migrate } = versionSpecsOf(step).get(name) ?? {};
  const from = stored === undefined ? version : (stored.get(name) ?? 0);
  return from < version && migrate ? (old) => synchronous(migrate(old, from)) : undefined;
}
