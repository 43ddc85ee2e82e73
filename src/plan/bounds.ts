/** Which of a job's state can grow for as long as the job runs. */
import { show } from '../base/errors.js';
import { groupedTableOf, type KeyedStep, type TableStep } from './logical.js';

/** The states that the engine never removes, in words. A `process` may still clear its own, which no plan shows. */
export function unboundedStateOf(step: KeyedStep): string[] {
  if (step.kind === 'process') {
    return Object.entries(step.state)
      .filter(([, { kind, ttl }]) => kind !== 'timer' && ttl === undefined)
      .map(([name, { kind }]) => `the ${kind} state ${show(name)}`);
  }
  if (step.kind === 'window') return step.window.kind === 'count' ? ['the count window of each key'] : [];
  return step.kind === 'table' ? unboundedRowsOf(step) : [];
}

function unboundedRowsOf(step: TableStep): string[] {
  if (step.ttl !== undefined) return [];
  const table = groupedTableOf(step);
  // A group goes with its last row.
  if (table !== undefined) return unboundedRowsOf(table).length > 0 ? ['the groups'] : [];
  const { merge } = step;
  if (merge.kind !== 'latest' || merge.deleteIf === undefined) return ['the rows'];
  const rows = 'the rows that no record deletes';
  return merge.sequence === undefined ? [rows] : [rows, 'the sequence numbers of deleted rows'];
}

/** What gives a bound to the states that `unboundedStateOf` names, as a sentence. */
export function boundingRemedyOf(step: KeyedStep): string {
  if (step.kind === 'window') return 'Unless the keys are few, count in `process`, in a state with a `ttl`.';
  if (step.kind === 'process') {
    return step.key.length === 0
      ? 'Make sure that the callback clears it.'
      : 'Give it a `ttl`, unless the keys are few or the callbacks clear it.';
  }
  return `Give the table ${show((groupedTableOf(step) ?? step).id)} a \`ttl\`, unless its keys are few.`;
}
