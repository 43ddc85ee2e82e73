import type { Scalar } from '../../../data/stored/key.js';
import { type Aggregation, NO_WINDOW } from '../../shared/aggregation.js';

/**
 * The last change to a group whose aggregates are all rankings or picks. Most rows rank too low to alter its results,
 * and those are whole records, so the row before a change is built only once there is one.
 */
export class SortedChange {
  isChanged = false;
  /** A group replaces its results and never changes them, so the old ones need no copy yet. */
  private readonly results: unknown[] = [];
  /** The array that they came from, in which the change replaces them. It is undefined if the group had no row. */
  private source: readonly unknown[] | undefined = undefined;

  static of(aggregation: Aggregation): SortedChange | undefined {
    const { named, folds } = aggregation;
    const areAllRanked = folds.length === named.length && folds.every(({ spec }) => spec.retains !== undefined);
    return areAllRanked && folds.length > 0 ? new SortedChange(aggregation) : undefined;
  }

  private constructor(private readonly aggregation: Aggregation) {}

  /** `results` is undefined if the group has no row. */
  begin(results: readonly unknown[] | undefined, isRebuilt: boolean): void {
    this.source = results;
    if (results !== undefined && results.length !== this.results.length) this.results.length = results.length;
    for (let i = 0; results !== undefined && i < results.length; i++) this.results[i] = results[i];
    this.isChanged = isRebuilt || results === undefined;
  }

  note(): void {
    this.isChanged = true;
  }

  rowBefore(key: readonly Scalar[]): unknown {
    const { results, source } = this;
    // The state no longer holds a result that has been replaced.
    const isCopy = results.every((result, i) => result !== source?.[i]);
    return source && this.aggregation.result(key, NO_WINDOW, [], 0, results, isCopy);
  }
}
