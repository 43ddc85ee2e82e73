import type { Scalar } from '../../../data/stored/key.js';
import { type Aggregation, NO_WINDOW } from '../../shared/aggregation.js';

/**
 * The last change to a group whose aggregates are all rankings or picks. Most rows rank too low to alter its results,
 * and those are whole records, so the row before a change is built only once there is one.
 */
export class SortedChange {
  isChanged = false;
  /** A group replaces its results and never changes them, so the old ones need no copy yet. */
  private results: unknown[] | undefined = undefined;

  static of(aggregation: Aggregation): SortedChange | undefined {
    const { named, folds } = aggregation;
    const areAllRanked = folds.length === named.length && folds.every(({ spec }) => spec.retains !== undefined);
    return areAllRanked && folds.length > 0 ? new SortedChange(aggregation) : undefined;
  }

  private constructor(private readonly aggregation: Aggregation) {}

  /** `results` is undefined if the group has no row. */
  begin(results: readonly unknown[] | undefined, isRebuilt: boolean): void {
    this.results = results?.slice();
    this.isChanged = isRebuilt || results === undefined;
  }

  note(): void {
    this.isChanged = true;
  }

  rowBefore(key: readonly Scalar[]): unknown {
    return this.results && this.aggregation.result(key, NO_WINDOW, [], 0, this.results);
  }
}
