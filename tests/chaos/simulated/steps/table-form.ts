/** The kinds of table, and what stays the same in every run about each. */
import {
  approxDistinct,
  bitmapDistinct,
  count,
  distinct,
  fold,
  type Keyed,
  max,
  mean,
  min,
  type Stream,
  stddev,
  sum,
  type Table,
  top,
} from 'millrace';
import { type Dice, mix } from '../dice.js';
import { deepHash, duration, type Event } from '../event.js';
import type { Keeping, Traits } from '../step.js';
import { EXACT_MEASURES, RANKED_MEASURES } from './measures.js';
import { type Shape, windowOf } from './window-shape.js';

const KEY_FIELDS = ['key', 'part', 'leaf'] as const;

/** The fields that the rows of every kind have. `shade` changes as a row does, so it moves the row between groups. */
export interface Row {
  readonly key: string;
  readonly value: number;
  readonly shade: number;
  /** Tables are joined on it. */
  readonly ref: number | null;
}

/** The type names the first key field alone, since the others are drawn. */
export type AnyTable = Table<Row, readonly ['key']>;

const refOf = ({ value }: Event): number | null => (mix(value, 7) % 5 === 0 ? null : mix(value, 8) % 60);

type Placed = Event & Row & Record<'part' | 'leaf', number>;

export interface Form {
  readonly merge: 'latest' | 'latest by sequence' | 'patch' | 'aggregate';
  readonly fields: number;
  readonly spreadBy: number;
  /** With many, a prefix has several chunks of rows. */
  readonly leaves: number;
  readonly order: 'arrival' | 'event';
  /** An even number, or 0 for no TTL. */
  readonly ttlMs: number;
  readonly isKept: boolean;
  /** What is the same in every run: each change, the rows as of each time, or only the rows once all is handled. */
  readonly fixes: 'changes' | 'times' | 'rows';
}

export function drawForm(dice: Dice, { order: inputOrder, time, hasExactWatermark }: Traits, keeping: Keeping): Form {
  const isSerial = inputOrder !== 'none';
  // A kept table has neither the sequence numbers of deleted rows nor the records that wait for the watermark.
  const isAllKept = keeping === 'all state';
  const commuting: Form['merge'][] = isAllKept ? ['aggregate'] : ['latest by sequence', 'aggregate'];
  const merge = dice.pick(isSerial ? [...commuting, 'latest', 'patch'] : commuting);
  const isTimely = time === 'punctual' || hasExactWatermark;
  const order = isTimely && !isAllKept && dice.oneIn(2) ? 'event' : 'arrival';
  const fixes = isSerial ? 'changes' : order === 'event' ? 'times' : 'rows';
  const ttlMs = isTimely && fixes !== 'rows' ? dice.pick([0, 0, 20, 150, 1200]) : 0;
  const fields = 1 + dice.below(KEY_FIELDS.length);
  const spreadBy = dice.oneIn(2) ? 1 : 1 + dice.below(fields);
  return {
    merge,
    fields,
    spreadBy,
    leaves: dice.pick([2, 2, 200]),
    order,
    ttlMs,
    isKept: keeping !== 'nothing',
    fixes,
  };
}

/** Keys the records by the first `fields` of the table's key. */
export function keyedLike({ leaves }: Form, events: Stream<Event>, fields: number): Keyed<Placed, readonly ['key']> {
  const placed = events.map((event) => {
    const { value } = event;
    return {
      ...event,
      part: mix(value, 1) % 2,
      leaf: mix(value, 2) % leaves,
      shade: mix(value, 3) % 4,
      ref: refOf(event),
    };
  });
  return placed.keyBy(...(KEY_FIELDS.slice(0, fields) as ['key']));
}

/** A handle for `keptIn` that takes any table. The simulation puts its own keeper in the place of this one's. */
function placeFor(id: string): never {
  const link = { location: id, checkKeeps() {}, keeperOf: () => ({ guarantee: 'exactly-once' }) };
  return { [Symbol.for('millrace.tableLink')]: link } as never;
}

export function tableOf(id: string, form: Form, events: Stream<Event>): AnyTable {
  const { merge, order, spreadBy, ttlMs, isKept } = form;
  const options = {
    order,
    spreadBy,
    ...(ttlMs > 0 && { ttl: duration(ttlMs) }),
    ...(isKept && { keptIn: placeFor(id) }),
  };
  const keyed = keyedLike(form, events, form.fields);
  const deleteIf = ({ value }: Event): boolean => mix(value, 4) % 4 === 0;
  if (merge === 'latest') return keyed.latest(id, { ...options, deleteIf });
  // Two records of a key that have the same number are equal.
  const sequence = ({ at, value }: Event): number => (at + (mix(value, 5) % 300)) * 2 ** 31 + (value % 2 ** 31);
  if (merge === 'latest by sequence') return keyed.latest(id, { ...options, deleteIf, sequence });
  if (merge === 'patch') {
    const sparse = events.map((event) => ({ ...event, [`field ${mix(event.value, 6) % 5}`]: event.value }));
    return keyedLike(form, sparse, form.fields).patch(id, options) as AnyTable;
  }
  const [ref, { money, cheapest }] = [sum<Placed, 'ref'>('ref'), EXACT_MEASURES];
  const keepable = { value: sum<Placed>('value'), low: min<Placed>('value'), ref, money, cheapest };
  if (isKept) return keyed.aggregate(id, { ...keepable, shade: count() }, options);
  const columns = {
    ...{ ...keepable, ...EXACT_MEASURES, ...RANKED_MEASURES },
    shade: distinct<Placed>('shade'),
    members: distinct<Placed>(({ value }) => `member ${value % 100}`),
    ids: bitmapDistinct<Placed>(({ value }) => mix(value) % 100),
    about: approxDistinct<Placed>('value', { error: 0.1 }),
  };
  return keyed.aggregate(id, columns, options);
}

export interface Grouping {
  readonly fields: readonly ('key' | 'shade')[];
  readonly spreadBy: number;
  /** It also has exact values, and the aggregates that keep their rows in order. */
  readonly isSorted: boolean;
  readonly window?: Shape | undefined;
}

export function groupsOf(id: string, table: AnyTable, { fields, spreadBy, isSorted, window }: Grouping): AnyTable {
  const hash = fold({
    init: () => ({ hash: 0 }),
    add: (folded, row: Row) => ({ hash: (folded.hash + hashOf(row)) | 0 }),
    retract: (folded, row) => ({ hash: (folded.hash - hashOf(row)) | 0 }),
    merge: (a, b) => ({ hash: (a.hash + b.hash) | 0 }),
    result: (folded) => folded.hash,
  });
  const columns = {
    ...{ rows: count(), value: sum<Row>('value'), mean: mean<Row>('value'), hash },
    ...{ low: min<Row>('value'), high: max<Row>(({ value }) => value % 50) },
    members: distinct<Row>(({ value }) => value % 20),
    ...(isSorted && { ...EXACT_MEASURES, ...RANKED_MEASURES, best: top<Row>(3, 'ref'), spread: stddev<Row>('ref') }),
  };
  const groups = table.groupBy(...(fields as ['key']));
  const windows = window && groups.window(windowOf(window), { time: ({ value }) => value % 100 });
  return ((windows ?? groups) as typeof groups).aggregate(id, columns, { spreadBy }) as unknown as AnyTable;
}

/** Of all that a row holds, whatever the order of its fields. */
export function hashOf(row: object | undefined): number {
  return row === undefined ? -1 : deepHash(row);
}
