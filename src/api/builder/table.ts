import { checkCount, checkOptions } from '../../base/check.js';
import { inPlace, MillraceError, show } from '../../base/errors.js';
import type { Sink } from '../../contracts/connector.js';
import { type AggregateSpecs, isExactDistinct } from '../../operators/shared/aggregates.js';
import { TABLE } from '../../operators/table/descriptor.js';
import { regrouperOf } from '../../operators/table/regroup.js';
import type { MergeSpec, TableChange, TableStep } from '../../operators/table/step.js';
import { LEFT, type Order, type StatelessStep } from '../../plan/logical.js';
import { checkAccessor, checkKeyFields, checkOrder, checkPredicate, checkTimed } from '../check.js';
import { ttlSpecOf } from '../state.js';
import type { LatestOptions } from '../table.js';
import { VERSION_OPTIONS, versionOf } from '../versioned.js';
import { checkColumns, clashIn } from './columns.js';
import type { Draft } from './draft.js';
import { withKeptIn } from './kept.js';
import type { Inputs } from './keyed.js';
import { StreamBuilder } from './stream.js';
import { withUsage } from './usage.js';

type Options = LatestOptions<never>;

const COMMON_OPTIONS = ['ttl', 'clock', 'order', 'spreadBy', 'keptIn'];
const OPTIONS: Record<MergeSpec['kind'], readonly string[]> = {
  latest: ['sequence', 'deleteIf', ...COMMON_OPTIONS, ...VERSION_OPTIONS],
  patch: [...COMMON_OPTIONS, ...VERSION_OPTIONS],
  aggregate: COMMON_OPTIONS,
  groupBy: ['spreadBy'],
};

export class TableBuilder {
  readonly #draft: Draft;
  readonly #step: TableStep;

  /** `columns` is given only for the kinds that aggregate. */
  constructor(draft: Draft, id: string, inputs: Inputs, kind: MergeSpec['kind'], options: Options, columns?: object) {
    this.#draft = draft;
    this.#step = draft.add(id, (id) => {
      checkOptions(kind, options, OPTIONS[kind]);
      const merge = mergeOf(kind, options, columns, inputs.key);
      return tableStep(
        { id, ...(merge.kind === 'groupBy' ? regrouped(inputs, merge.columns) : inputs) },
        merge,
        options,
      );
    });
  }

  static stepOf(table: TableBuilder): TableStep {
    return table.#step;
  }

  changes(): StreamBuilder {
    const clash = clashIn([...this.#step.key, 'at', 'before', 'after']);
    if (clash === undefined) return StreamBuilder.after(this.#draft, this.#step);
    throw new MillraceError(
      `A change would have two fields named ${show(clash)}: it holds the key fields, at, before and after. Rename the key's.`,
      { step: this.#step.id },
    );
  }

  to(id: string, sink: Sink<unknown>): void {
    const own = inPlace({ step: id }, () => sink?.forTable?.(this.#step.key) ?? sink) as Sink<unknown>;
    StreamBuilder.after(this.#draft, this.#step)
      .map(({ before, after }: TableChange) => ({
        ...((after ?? before) as object),
        _kind: after === undefined ? '-D' : before === undefined ? '+I' : '+U',
      }))
      .to(id, own);
  }

  groupBy(...fields: string[]): { aggregate(id: string, columns: object, options?: Options): TableBuilder } {
    const key = checkKeyFields('groupBy', fields);
    const inputs = { inputs: [{ from: this.#step, through: [], side: LEFT }], key };
    const aggregate = (id: string, columns: object, options: Options = {}): TableBuilder =>
      new TableBuilder(this.#draft, id, inputs, 'groupBy', options, columns);
    return withUsage({ aggregate }, 'groups');
  }
}

withUsage(TableBuilder.prototype, 'table');

/** Puts the step that turns a table's changes into records for its groups in front of the groups. */
function regrouped({ inputs, key }: Inputs, columns: AggregateSpecs): Inputs {
  const input = inputs[0]!;
  const name = `groupBy, after ${input.from.id}`;
  const regroup: StatelessStep = { kind: 'flatMap', name, fn: regrouperOf(key, columns), isInternal: true };
  return { inputs: [{ ...input, through: [regroup] }], key };
}

function tableStep(base: Inputs & { readonly id: string }, merge: MergeSpec, options: Options): TableStep {
  const spreadBy = checkCount('`spreadBy`', options.spreadBy ?? 1);
  if (spreadBy > base.key.length) {
    throw new MillraceError(
      `\`spreadBy\` is ${spreadBy}, but the key is ${show(base.key)}. Give it at most ${base.key.length}.`,
    );
  }
  const step: TableStep = {
    kind: 'keyed',
    type: TABLE,
    ...base,
    merge,
    spreadBy,
    ...versionOf(options),
    ttl: ttlSpecOf(merge.kind, options),
    order: merge.kind === 'groupBy' ? orderOfGroups(base.inputs[0]!.from as TableStep) : checkOrder(options.order),
  };
  if (step.order === 'event') checkTimed("`order: 'event'`", step);
  if (step.ttl?.clock === 'event') checkTimed("A table's `ttl`", step, " Or give the table `clock: 'wall'`.");
  return withKeptIn(step, options);
}

/** A wall-clock expiry has no event time, so in event order it could be sorted before the write that it undoes. */
function orderOfGroups({ order, ttl }: TableStep): Order {
  return ttl?.clock === 'wall' ? 'arrival' : order;
}

function mergeOf(
  kind: MergeSpec['kind'],
  options: Options,
  given: object | undefined,
  key: readonly string[],
): MergeSpec {
  if (kind === 'patch') return { kind };
  if (kind === 'latest') {
    const { sequence, deleteIf } = options;
    return {
      kind,
      sequence: sequence === undefined ? undefined : checkAccessor('`sequence`', sequence),
      deleteIf:
        deleteIf === undefined ? undefined : checkPredicate<(record: unknown) => unknown>('`deleteIf`', deleteIf),
    };
  }
  const columns = checkColumns(given!);
  const clash = clashIn([...key, ...Object.keys(columns)]);
  if (clash !== undefined) {
    throw new MillraceError(
      `A row would have two fields named ${show(clash)}: a key field and an aggregate. Rename one.`,
    );
  }
  if (kind === 'groupBy') checkRetracts(columns);
  return { kind, columns };
}

function checkRetracts(columns: AggregateSpecs): void {
  for (const [name, column] of Object.entries(columns)) {
    if (column.kind !== 'fold' || column.retract !== undefined || isExactDistinct(column)) continue;
    throw new MillraceError(
      `The aggregate ${show(name)} cannot take a row back when that changes or goes. ` +
        'Use count, sum, mean, min, max or distinct, or a fold with `retract`.',
    );
  }
}
