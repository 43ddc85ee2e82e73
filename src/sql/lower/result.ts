/** Hands a query's rows to the rest of the job. */
import { valueState } from '../../api/state.js';
import type { Stream } from '../../api/stream.js';
import type { TableOptions } from '../../api/table.js';
import { generate } from '../../base/generate.js';
import { copyValue } from '../../data/rows/copy.js';
import type { BuiltQuery, RowUpdate } from '../contracts.js';
import { type Place, refuse, unknown } from '../errors.js';
import { constant, strictCall } from '../expressions/expr.js';
import { hasColumn, identityOf } from '../expressions/tools.js';
import type { Rel } from '../plan/relations.js';
import { timeOf, traitsOf } from '../plan/traits.js';
import { INT, isComposite, type Row } from '../types.js';
import { keyOf } from './keys.js';
import { type Field, fieldIn, objectOf } from './layout.js';
import type { Lowering } from './lowering.js';
import { type AnyTable, keyed, type Records, through, withKey } from './steps.js';

export class Result implements BuiltQuery {
  readonly #fields: readonly Field[];

  constructor(
    private readonly rel: Rel,
    fields: readonly Field[],
    private readonly lowering: Lowering,
    private readonly at: Place,
  ) {
    // The job may change what it is given, and a constant or a state may hold the same object.
    this.#fields = fields.map(({ name, value }) => ({
      name,
      value: isComposite(value.type) ? strictCall('COPY', [value], value.type, copyValue) : value,
    }));
  }

  /** The records' event time is that of the first time attribute among the columns. */
  stream(): Records {
    if (traitsOf(this.rel).isChanging) {
      refuse(
        this.at,
        'The rows of this query can change or go, so they are no plain stream. Take them as a table or as changes, or group by a window.',
      );
    }
    const time = this.#fields.find(({ value }) => timeOf(this.rel, value)?.clock === 'event')?.value;
    return this.lowering.project(this.rel, this.#fields, { time });
  }

  updates(): Stream<RowUpdate> {
    return this.lowering.updates(this.rel, this.#fields) as unknown as Stream<RowUpdate>;
  }

  upserts(key: readonly string[]): Records {
    const { rel, lowering } = this;
    const names = this.#fields.map(({ name }) => name);
    const values = key.map(
      (name) => this.#fields[names.indexOf(name)]?.value ?? unknown(this.at, 'column', name, names),
    );
    const traits = traitsOf(rel);
    if (!traits.isChanging) return this.stream();
    const copy = objectOf([...names.map((name) => [name, fieldIn('row', name)] as const), ['_kind', 'kind']]);
    const withKind = generate<(row: Row, kind: string) => Row>({}, `return (row, kind) => (${copy});`);
    const upsertOf = ({ before, after }: RowUpdate): Row =>
      withKind((after ?? before)!, after === undefined ? '-D' : before === undefined ? '+I' : '+U');
    if (traits.isOrdered && traits.key?.every((column) => hasColumn(values, column))) {
      return through(withKey(lowering.project(rel, this.#fields), lowering.id, key), 'map', lowering.id, upsertOf);
    }
    // Several rows may have one key, if only for a moment, when a new row overtakes the deletion of the old one.
    const encoded =
      key.length === 0
        ? [{ name: '#all', value: constant(0, INT) }]
        : values.map((value, i) => ({ name: `#by ${key[i]}`, value: keyOf(value, '') }));
    const encodedKey = encoded.map(({ name }) => name);
    const slot = `rows (${names.join(', ')})`;
    return keyed(
      withKey(lowering.project(rel, [...this.#fields, ...encoded]), lowering.id, encodedKey),
      encodedKey,
    ).process(lowering.idFor('upserts'), {
      state: { [slot]: valueState<Row[]>(lowering.ttl) },
      onRecord(update, { state }, emit: (row: Row) => void) {
        const { before, after } = update as unknown as RowUpdate;
        const rows = state[slot]!.get() ?? [];
        const shown = rows.at(-1);
        const text = before && identityOf(before);
        const index = text === undefined ? -1 : rows.findIndex((row) => identityOf(row) === text);
        if (index >= 0) rows.splice(index, 1);
        if (after !== undefined) rows.push(after);
        if (rows.length > 0) state[slot]!.set(rows);
        else state[slot]!.clear();
        if (rows.at(-1) !== shown) emit(upsertOf({ before: shown, after: rows.at(-1) }));
      },
    });
  }

  table(key: readonly string[], options?: TableOptions): AnyTable {
    return keyed(this.upserts(key), key).latest(this.lowering.id, options);
  }
}
