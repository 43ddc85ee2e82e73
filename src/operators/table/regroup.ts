import { generate, property, quote } from '../../base/generate.js';
import { isScalar } from '../../data/stored/key.js';
import type { AggregateSpecs } from '../shared/aggregates.js';
import type { Regrouping } from './step.js';

/**
 * Turns a table's change into records for its groups. A row that stays in its group gives one record, so that no reader
 * sees the group without it. An old row without a valid group key was in no group.
 */
export function regrouperOf(key: readonly string[], specs: AggregateSpecs): (change: unknown) => Regrouping[] {
  const field = (row: string, name: string): string => `${row}[${quote(name)}]`;
  const every = (names: readonly string[], test: (name: string) => string): string =>
    names.map(test).join(' && ') || 'true';
  const literal = (row: string, names: readonly string[]): string =>
    names.map((name) => `${property(name)}: ${field(row, name)}`).join(', ');
  const read = numericFieldsOf(specs);
  const isUsable = `${every(key, (name) => `isScalar(${field('row', name)})`)} && ${every(read ?? [], (name) => `Number.isFinite(${field('row', name)})`)}`;
  return generate(
    { isScalar },
    `const trimmed = (row) => (${read !== undefined} && row !== undefined && ${isUsable} ? { ${literal('row', read ?? [])} } : row);
    const regrouping = (row, before, after, isStored) =>
      ({ ${literal('row', key)}, '#before': trimmed(before), '#after': trimmed(after), '#isStored': isStored });
    return ({ before: old, after, '#isStored': isStored = false }) => {
      const before = old !== undefined && ${every(key, (name) => `isScalar(${field('old', name)})`)} ? old : undefined;
      if (before === undefined) return after === undefined ? [] : [regrouping(after, undefined, after, isStored)];
      if (after === undefined || ${every(key, (name) => `${field('before', name)} === ${field('after', name)}`)}) {
        return [regrouping(before, before, after, isStored)];
      }
      return [regrouping(before, before, undefined, false), regrouping(after, undefined, after, false)];
    };`,
  );
}

/** The fields that the aggregates read, if they need no more of a row. A row that may be rejected is sent whole. */
function numericFieldsOf(specs: AggregateSpecs): string[] | undefined {
  const inputs = Object.values(specs).flatMap((spec) =>
    spec.kind === 'count' ? [] : [spec.kind === 'fold' ? undefined : spec.of],
  );
  return inputs.every((input) => typeof input === 'string') ? [...new Set(inputs)] : undefined;
}
