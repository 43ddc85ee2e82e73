/** Turns a relational plan into the builder's steps, from the top down. */
import type { Duration } from '../../base/duration.js';
import type { ColumnRef, Expr } from '../expressions/expr.js';
import { hasColumn } from '../expressions/tools.js';
import type { Needs } from '../plan/needs.js';
import { peel, type Rel, type Scan, type Stateless, type Union, type Upsert } from '../plan/relations.js';
import { type Shape, shapeOf } from '../plan/shape.js';
import { timeOf, traitsOf } from '../plan/traits.js';
import type { Row } from '../types.js';
import { lowerAggregate } from './aggregate.js';
import { lowerJoin } from './join.js';
import { type Field, fieldIn, Layout, projectionOf, type Read } from './layout.js';
import { lowerMatch } from './match.js';
import { lowerOver } from './over.js';
import { lowerRank } from './rank.js';
import { readOfScan } from './sources.js';
import {
  type AnyTable,
  keyed,
  mergedUpdatesOf,
  projected,
  projectedUpdates,
  type Records,
  retimed,
  through,
  updatesOf,
} from './steps.js';
import { lowerWindow } from './window.js';

/** A relation's records. Those of one that changes are `RowUpdate`s, and `read` is for the rows in them. */
export interface Rows {
  readonly stream: Records;
  readonly read: Read;
}

export interface ProjectOptions {
  /** A time attribute, which becomes the event time of the records if it is not that already. */
  readonly time?: Expr | undefined;
  /** More stateless nodes, which run after those of the relation. */
  readonly onward?: readonly Stateless[];
}

/** What the reader of a query's results needs. */
export interface ResultNeeds {
  /** No later run will add to the input, so an aggregate without GROUP BY that has taken no row gives one at its end. */
  readonly isFinal?: boolean;
  /** A group may give one change for each checkpoint (`merged`), or only the row that it has at the end (`last`). */
  readonly changes?: 'merged' | 'last' | undefined;
}

export class Lowering {
  readonly #counts = new Map<string, number>();
  readonly #tables = new Map<unknown, number>();
  readonly #lowered = new Map<string, Rows & Pick<Shape, 'columns'>>();

  constructor(
    readonly id: string,
    readonly needs: Needs,
    private readonly ttlMs: number | undefined,
    private readonly sourceOf: (scan: Scan) => Records,
    readonly results: ResultNeeds,
  ) {}

  /** The id of the next step of a kind. It depends only on how many of that kind come before it in the query. */
  idFor(kind: string): string {
    const count = (this.#counts.get(kind) ?? 0) + 1;
    this.#counts.set(kind, count);
    return `${this.id}.${kind}${count === 1 ? '' : `-${count}`}`;
  }

  /** The options of state that the TTL applies to. As in Flink, it runs on the wall clock. */
  get ttl(): { ttl?: Duration; clock?: 'wall' } {
    return this.ttlMs === undefined ? {} : { ttl: `${this.ttlMs}ms`, clock: 'wall' };
  }

  /** The changes of a table that only grows, or as few of them as are needed. Later steps are not told when a row expires. */
  neededUpdatesOf(table: AnyTable): Records {
    const { changes } = this.results;
    if (this.ttlMs !== undefined)
      return through(updatesOf(table), 'filter', this.id, ({ after }: Row) => after !== undefined);
    if (changes === 'last') return this.finalUpdatesOf(table);
    return changes === 'merged' ? mergedUpdatesOf(table) : updatesOf(table);
  }

  finalUpdatesOf(table: AnyTable): Records {
    return through(table.finalRows(), 'map', this.id, (after: Row) => ({ before: undefined, after }));
  }

  /** The relation as records with these fields, or as updates of such rows. */
  project(rel: Rel, fields: readonly Field[], { time, onward = [] }: ProjectOptions = {}): Records {
    const { chain, base } = peel(rel);
    const { stream, read } = this.#shared(base);
    const attribute = timeOf(rel, time);
    const lagMs = attribute?.clock === 'event' ? attribute.lagMs : 0;
    // A query's result must not gain a field, so the time is read from one that has it.
    const timed = fields.find(({ value }) => value === time);
    const projection = projectionOf(
      [...chain, ...onward],
      read,
      lagMs === 0 || timed !== undefined ? fields : [...fields, { name: '#time', value: time! }],
    );
    if (traitsOf(rel).isChanging)
      return projectedUpdates(
        stream,
        this.id,
        projection,
        fields.map(({ name }) => name),
      );
    const records = projected(stream, this.id, projection);
    return lagMs === 0 ? records : retimed(records, this.idFor('time'), timed?.name ?? '#time', lagMs);
  }

  /** As `project`, and always as updates. */
  updates(rel: Rel, fields: readonly Field[]): Records {
    const records = this.project(rel, fields);
    return traitsOf(rel).isChanging
      ? records
      : through(records, 'map', this.id, (after: Row) => ({ before: undefined, after }));
  }

  /** The columns that a node must pass on from its input. */
  carried(rel: Rel, input: Rel): ColumnRef[] {
    const ids = new Set(this.needs.of(input).map(({ id }) => id));
    return this.needs.of(rel).filter(({ id }) => ids.has(id));
  }

  /** A view that is used twice, or a subquery that is written twice, is computed once if the same is needed of it. */
  #shared(rel: Exclude<Rel, Stateless>): Rows {
    if (rel.kind === 'scan') return this.#rows(rel);
    const { text, numbers, columns } = shapeOf(rel, this.#tables);
    // Groups have their keys, needed or not.
    const keys = rel.kind === 'aggregate' ? rel.keys.map(({ column }) => column) : [];
    const needed = this.needs.of(rel).filter((column) => !hasColumn(keys, column));
    const name = `${needed.map(({ id }) => numbers.get(id))} ${text}`;
    const earlier = this.#lowered.get(name) ?? { ...this.#rows(rel), columns };
    this.#lowered.set(name, earlier);
    return { ...earlier, read: (row, { id }, code) => earlier.read(row, earlier.columns[numbers.get(id)!]!, code) };
  }

  #rows(rel: Exclude<Rel, Stateless>): Rows {
    switch (rel.kind) {
      case 'scan':
        return { stream: this.sourceOf(rel), read: readOfScan(rel) };
      case 'upsert':
        return this.#upsert(rel);
      case 'union':
        return this.#union(rel);
      case 'window':
        return lowerWindow(rel, this);
      case 'aggregate':
        return lowerAggregate(rel, this);
      case 'over':
        return lowerOver(rel, this);
      case 'rank':
        return lowerRank(rel, this);
      case 'join':
        return lowerJoin(rel, this);
      case 'match':
        return lowerMatch(rel, this);
    }
  }

  #upsert(rel: Upsert): Rows {
    const layout = new Layout(this.needs.of(rel));
    const key = layout.addKey(rel.key);
    const isDeletion = layout.addAs('is deletion', rel.isDeletion);
    const table = keyed(this.project(rel.input, layout.fields), key).latest(this.idFor('rows'), {
      spreadBy: key.length,
      deleteIf: (row) => row[isDeletion] === true,
    });
    return { stream: updatesOf(table), read: layout.read };
  }

  #union(rel: Union): Rows {
    const columns = this.needs.of(rel);
    const { fields, read } = new Layout(columns);
    const streams = rel.inputs.map(({ rel: input, values }) => {
      const own = fields.map(({ name, value }) => ({ name, value: values[rel.columns.indexOf(value as ColumnRef)]! }));
      return traitsOf(rel).isChanging ? this.updates(input, own) : this.project(input, own);
    });
    return { stream: streams.reduce((all, stream) => all.union(stream)), read };
  }
}

/** Reads the columns in `names` from those fields, and any other as `otherwise` does. */
export function readWith(names: ReadonlyMap<number, string>, otherwise: Read): Read {
  return (row, column, code) =>
    names.has(column.id) ? fieldIn(row, names.get(column.id)!) : otherwise(row, column, code);
}
