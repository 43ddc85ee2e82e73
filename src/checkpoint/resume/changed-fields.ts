import { show } from '../../base/errors.js';
import type { FieldRead } from '../../plan/stored/schema.js';

/** Lists the aggregates whose input field, ranking field or size has changed, so that their stored values no longer apply. */
export function changesIn(
  stored: readonly FieldRead[] = [],
  reads: readonly FieldRead[] = [],
): { name: string | undefined; problem: string; remedy: string }[] {
  return reads.flatMap((now) => {
    const before = stored.find(({ name }) => name === now.name);
    const problem = before && changeIn(before, now);
    const remedy =
      before?.size === now.size ? 'Undo that change, or read a renamed field with a function' : 'Undo that change';
    return problem === undefined ? [] : [{ name: now.name, problem, remedy }];
  });
}

function changeIn(stored: FieldRead, now: FieldRead): string | undefined {
  const subject = now.name === undefined ? '`sequence`' : show(now.name);
  if (stored.field !== undefined && now.field !== undefined && stored.field !== now.field) {
    return `${subject} was of the field ${show(stored.field)}, and is now of ${show(now.field)}`;
  }
  if (stored.by !== undefined && now.by !== undefined && stored.by !== now.by) {
    return `${subject} went by the field ${show(stored.by)}, and now goes by ${show(now.by)}`;
  }
  const isResized = stored.size !== undefined && now.size !== undefined && stored.size !== now.size;
  return isResized ? `${subject} kept the top ${stored.size}, and now keeps ${now.size}` : undefined;
}
