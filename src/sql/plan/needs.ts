/** Finds the columns that each node must give, and what each table is asked for. */
import type { PushedFilter } from '../contracts.js';
import { unsupported } from '../errors.js';
import type { ColumnRef, Expr } from '../expressions/expr.js';
import { columnsIn, hasColumn, isVolatile } from '../expressions/tools.js';
import { isComposite, isInteger } from '../types.js';
import { askedTableOf, joinMethodOf } from './join-method.js';
import { readingsOf } from './push-down.js';
import { columnsOf, expressionsOf, inputsOf, peel, type Rel, type Scan } from './relations.js';
import { rankMethodOf, timeOf, traitsOf } from './traits.js';

export interface ScanUse {
  readonly scan: Scan;
  readonly columns: readonly ColumnRef[];
  readonly filters: readonly PushedFilter[];
  readonly isTimed: boolean;
  readonly isLookedUp: boolean;
}

/** What the nodes above ask of a node, besides its columns. */
interface Demand {
  readonly isTimed: boolean;
  readonly isLookedUp: boolean;
  /** A step above will have to find a row again by its values. */
  readonly isRetracted: boolean;
  /** The rows come from asking a table by key, so it is not read. */
  readonly isAsked: boolean;
}

export class Needs {
  readonly scans: ScanUse[] = [];
  readonly #columns = new Map<Rel, readonly ColumnRef[]>();

  constructor(root: Rel, results: readonly Expr[]) {
    const { key, isOrdered } = traitsOf(root);
    const isKeyed = isOrdered && key?.every((column) => hasColumn(results, column));
    // Rows with a time may go on to steps of the job that need it.
    const isTimed = results.some((result) => timeOf(root, result)?.clock === 'event');
    this.#visit(root, columnsIn(results), { isTimed, isLookedUp: false, isRetracted: !isKeyed, isAsked: false });
  }

  of(rel: Rel): readonly ColumnRef[] {
    return this.#columns.get(rel)!;
  }

  #visit(rel: Rel, wanted: readonly ColumnRef[], demand: Demand): void {
    const ids = new Set(wanted.map(({ id }) => id));
    const needed = columnsOf(rel).filter(({ id }) => ids.has(id));
    this.#columns.set(rel, needed);
    if (rel.kind === 'scan') {
      if (!demand.isAsked) this.scans.push(useOf(rel, needed, demand));
      return;
    }
    const evaluated = expressionsOf(rel, (column) => hasColumn(needed, column));
    const isRetracted = demand.isRetracted || peel(rel).base === rel;
    const takesChanges = inputsOf(rel).some((input) => traitsOf(input).isChanging);
    if (isRetracted && takesChanges && rel.kind !== 'join' && evaluated.some(isVolatile)) {
      unsupported(
        rel.at,
        'A function such as RAND or NOW on rows that change',
        'A row could not be taken back, since it would differ by then.',
      );
    }
    const below = columnsIn([...needed, ...evaluated]);
    const isTimed = demand.isTimed || usesEventTime(rel);
    for (const [side, input] of inputsOf(rel).entries()) {
      const own = { ...demand, isTimed, isRetracted };
      if (rel.kind === 'join' && side === 1) {
        own.isAsked = askedTableOf(rel) !== undefined;
        own.isLookedUp ||= joinMethodOf(rel).kind === 'lookup';
        own.isTimed &&= !own.isLookedUp;
      }
      this.#visit(input, below, own);
    }
  }
}

function usesEventTime(rel: Rel): boolean {
  const isEventTime = (input: Rel, expr: Expr | undefined): boolean => timeOf(input, expr)?.clock === 'event';
  if (rel.kind === 'window' || rel.kind === 'over') return isEventTime(rel.input, rel.time);
  if (rel.kind === 'match' || (rel.kind === 'rank' && rankMethodOf(rel) === 'count'))
    return isEventTime(rel.input, rel.orderBy[0]?.value);
  if (rel.kind !== 'join') return false;
  const method = joinMethodOf(rel);
  return method.kind === 'temporal' || (method.kind === 'interval' && method.clock === 'event');
}

function useOf(scan: Scan, needed: readonly ColumnRef[], demand: Demand): ScanUse {
  const isTimed = demand.isTimed && scan.time !== undefined;
  const read = columnsIn(isTimed ? [...needed, scan.time!.value] : needed);
  const filters = scan.filters.flatMap(readingsOf).flatMap(({ operator, left, right }) => {
    if (left.kind !== 'column' || right.kind !== 'constant' || right.value === null || isComposite(left.type))
      return [];
    const isComparable = left.type.kind === right.type.kind || (isInteger(left.type) && isInteger(right.type));
    return isComparable ? [{ column: left.name, operator, value: right.value }] : [];
  });
  return {
    scan,
    columns: scan.columns.filter((column) => hasColumn(read, column)),
    filters,
    isTimed,
    isLookedUp: demand.isLookedUp,
  };
}
