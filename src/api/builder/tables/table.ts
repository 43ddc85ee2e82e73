import { checkChoice, checkCount, checkFunction, checkOptions } from '../../../base/check.js';
import type { Duration } from '../../../base/duration.js';
import { inPlace, MillraceError, show } from '../../../base/errors.js';
import type { RowChange, Sink } from '../../../contracts/connector.js';
import { TABLE } from '../../../operators/table/descriptor.js';
import { FINAL_OUTPUT } from '../../../operators/table/final-rows.js';
import { regrouperOf } from '../../../operators/table/regroup.js';
import type { MergeSpec, TableChange, TableStep } from '../../../operators/table/step.js';
import { resultKeyOf } from '../../../operators/table-join/step.js';
import { LEFT, type Order, type StatelessStep } from '../../../plan/logical.js';
import { checkAccessor, checkOrder, checkPredicate, checkTimed } from '../../check.js';
import { ttlSpecOf } from '../../state.js';
import type { LatestOptions } from '../../table.js';
import { VERSION_OPTIONS, versionOf } from '../../versioned.js';
import { clashIn } from '../columns.js';
import type { Draft } from '../draft.js';
import type { Inputs } from '../keyed.js';
import { checkKeys, type KeySpecs } from '../keys.js';
import { StreamBuilder } from '../stream.js';
import { withUsage } from '../usage.js';
import { type GroupsBuilder, groupsBuilder } from './groups.js';
import { withKeptIn } from './kept.js';
import { thinned } from './thinned.js';

type Options = LatestOptions<never>;

const COMMON_OPTIONS = ['ttl', 'clock', 'order', 'spreadBy', 'keptIn'];
const OPTIONS: Record<MergeSpec['kind'], readonly string[]> = {
  latest: ['sequence', 'deleteIf', ...COMMON_OPTIONS, ...VERSION_OPTIONS],
  patch: [...COMMON_OPTIONS, ...VERSION_OPTIONS],
  aggregate: COMMON_OPTIONS,
  groupBy: ['spreadBy'],
  join: ['on', 'outer'],
};

/** The changes of a table, all or thinned. */
class ChangesBuilder {
  readonly #changes: StreamBuilder;
  readonly #table: TableStep;

  constructor(changes: StreamBuilder, table: TableStep) {
    this.#changes = changes;
    this.#table = table;
  }

  changes(): StreamBuilder {
    const clash = clashIn([...this.#table.key, 'at', 'before', 'after']);
    if (clash === undefined) return this.#changes;
    throw new MillraceError(
      `A change would have two fields named ${show(clash)}: it holds the key fields, at, before and after. Rename the key's.`,
      { step: this.#table.id },
    );
  }

  to(id: string, sink: Sink<unknown>): void {
    const own = inPlace({ step: id }, () => sink?.forTable?.(this.#table.key) ?? sink) as Sink<unknown>;
    StreamBuilder.mapped(this.#changes, `to, after ${this.#table.id}`, rowChangeOf).to(id, own);
  }
}

export class TableBuilder extends ChangesBuilder {
  readonly #draft: Draft;
  readonly #step: TableStep;

  /** `make` checks the arguments, so that its errors are attributed to the step. */
  constructor(draft: Draft, id: string, options: Options, make: () => { inputs: Inputs; merge: MergeSpec }) {
    const step = draft.add(id, (id) => {
      const { inputs, merge } = make();
      checkOptions(merge.kind, options, OPTIONS[merge.kind]);
      return tableStep({ id, ...inputs }, merge, options);
    });
    super(StreamBuilder.after(draft, step), step);
    this.#draft = draft;
    this.#step = step;
  }

  static stepOf(table: TableBuilder): TableStep {
    return table.#step;
  }

  /** The table's changes, whatever its key fields are named. */
  static changesOf(table: TableBuilder): StreamBuilder {
    return StreamBuilder.after(table.#draft, table.#step);
  }

  finalRows(): StreamBuilder {
    return StreamBuilder.after(this.#draft, this.#step, FINAL_OUTPUT);
  }

  thin(id: string, every: Duration, options: { clock?: unknown } = {}): ChangesBuilder {
    if (options?.clock === 'event') inPlace({ step: id }, () => checkTimed("`clock: 'event'`", this.#step));
    return withUsage(
      new ChangesBuilder(thinned(this.changes().keyBy(...this.#step.key), id, every, options), this.#step),
      'thinned',
    );
  }

  groupBy(...fields: unknown[]): GroupsBuilder {
    return this.#groups(checkKeys('groupBy', fields));
  }

  window(window: unknown, options: object): GroupsBuilder {
    return this.#groups([]).window!(window, options);
  }

  join(id: string, right: unknown, options: { on?: unknown; outer?: unknown }, fn: unknown): TableBuilder {
    return new TableBuilder(this.#draft, id, options as Options, () => {
      if (!(right instanceof TableBuilder) || right.#draft !== this.#draft) {
        throw new MillraceError(
          `The right side is ${show(right)}. Give it a table of this job, such as keyBy(...).latest(id).`,
        );
      }
      const on = checkOn(options?.on);
      const [keepsLeft, keepsRight] = checkOuter(options.outer);
      const sides = [
        { key: this.#step.key, on: Object.keys(on), isOuter: keepsLeft },
        { key: right.#step.key, on: Object.values(on), isOuter: keepsRight },
      ] as const;
      const inputs = [this.#step, right.#step].map((from, side) => ({ from, through: [], side }));
      return {
        inputs: { inputs, key: resultKeyOf(sides) },
        merge: { kind: 'join', sides, join: checkFunction('The function', fn) },
      };
    });
  }

  #groups(keys: KeySpecs): GroupsBuilder {
    const from = this.#step;
    return groupsBuilder(
      keys,
      (id, spec, options) =>
        new TableBuilder(this.#draft, id, options, () => {
          const merge = spec();
          const regroup: StatelessStep = {
            kind: 'flatMap',
            name: `groupBy, after ${from.id}`,
            fn: regrouperOf(merge),
            isInternal: true,
          };
          const key = [...keys.map(([name]) => name), ...(merge.window ? ['start', 'end'] : [])];
          return { inputs: { inputs: [{ from, through: [regroup], side: LEFT }], key }, merge };
        }),
    );
  }
}

withUsage(TableBuilder.prototype, 'table');

function rowChangeOf(change: unknown): RowChange {
  const { before, after } = change as TableChange;
  return { ...((after ?? before) as object), _kind: after === undefined ? '-D' : before === undefined ? '+I' : '+U' };
}

function checkOn(on: unknown): Record<string, string> {
  const rights = typeof on === 'object' && on !== null && !Array.isArray(on) ? Object.values(on) : [];
  if (rights.length > 0 && rights.every((field) => typeof field === 'string') && clashIn(rights) === undefined)
    return on as Record<string, string>;
  throw new MillraceError(
    `\`on\` is ${show(on)}. Pair each left field with another right one: { on: { customer: 'id' } }.`,
  );
}

/** Returns for each side whether its unpaired rows or records give results. */
export function checkOuter(outer: unknown): [left: boolean, right: boolean] {
  const kind = outer === undefined ? undefined : checkChoice('`outer`', outer, ['left', 'right', 'full']);
  return [kind === 'left' || kind === 'full', kind === 'right' || kind === 'full'];
}

export function latestOf(options: Options): MergeSpec {
  const { sequence, deleteIf } = options ?? {};
  return {
    kind: 'latest',
    sequence: sequence === undefined ? undefined : checkAccessor('`sequence`', sequence),
    deleteIf: deleteIf === undefined ? undefined : checkPredicate<(record: unknown) => unknown>('`deleteIf`', deleteIf),
  };
}

function tableStep(base: Inputs & { readonly id: string }, merge: MergeSpec, options: Options): TableStep {
  const clash = clashIn([...base.key, ...Object.keys('columns' in merge ? merge.columns : {})]);
  if (clash !== undefined) {
    throw new MillraceError(
      `A row would have two fields named ${show(clash)}: a key field and an aggregate. Rename one.`,
    );
  }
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
    order:
      merge.kind === 'groupBy' && !merge.isOfChanges
        ? orderOfGroups(base.inputs[0]!.from as TableStep)
        : checkOrder(options.order),
  };
  if (step.order === 'event') checkTimed("`order: 'event'`", step);
  if (step.ttl?.clock === 'event') checkTimed("A table's `ttl`", step, " Or give the table `clock: 'wall'`.");
  return withKeptIn(step, options);
}

/** A wall-clock expiry has no event time, so in event order it could be sorted before the write that it undoes. */
function orderOfGroups({ order, ttl }: TableStep): Order {
  return ttl?.clock === 'wall' ? 'arrival' : order;
}
