import type { Flow } from '../api/stream.js';
import type { BuiltQuery, PlannedQuery, PlannerSettings } from './contracts.js';
import { unsupported } from './errors.js';
import type { CreateView, Expression, Name, Query } from './syntax/tree.js';
import type { Column, Row } from './types.js';

/** Checks queries against tables and views, and adds their steps to a job. It reads `settings` anew for each query. */
export class Planner {
  constructor(readonly settings: PlannerSettings) {}

  createView(view: CreateView): void {
    unsupported(view.at, 'CREATE VIEW');
  }

  /** Returns whether there was such a view. */
  dropView(name: Name): boolean {
    return unsupported(name.at, 'DROP VIEW');
  }

  /** With `into`, the result's columns are cast to those, by position, and take their names. */
  plan(query: Query, _into?: readonly Column[]): PlannedQuery {
    return unsupported(query.at, 'A query');
  }

  /** Compiles a condition on rows with these columns, as for DELETE. */
  predicate(condition: Expression, _columns: readonly Column[]): (row: Row) => boolean {
    return unsupported(condition.at, 'A condition');
  }

  /** Adds all of a job's queries at once, so that they share their sources. A query's steps have ids that begin with its own. */
  build(_flow: Flow, _queries: readonly { id: string; query: PlannedQuery }[]): BuiltQuery[] {
    return [];
  }
}
