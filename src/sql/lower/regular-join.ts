/**
 * A join without a bound in time, as a `process` that keeps both sides. The engine's join of tables cannot stand in for
 * it: here rows need no key, may repeat, and may have to meet any further condition.
 */
import { createHash } from 'node:crypto';
import { listState, mapState } from '../../api/state.js';
import { generate } from '../../base/generate.js';
import type { ListState } from '../../state/collections/list-state.js';
import type { MapState } from '../../state/collections/map-state.js';
import type { RowUpdate } from '../contracts.js';
import { constant } from '../expressions/expr.js';
import { identityOf } from '../expressions/tools.js';
import type { JoinMethod } from '../plan/join-method.js';
import { hasPairs, type Join } from '../plan/relations.js';
import { traitsOf } from '../plan/traits.js';
import { INT, type Row } from '../types.js';
import { type Alone, keyOfSide, type Pairing } from './join.js';
import { fieldIn, Layout, objectOf } from './layout.js';
import type { Lowering } from './lowering.js';
import { keyed, type Records, withKey } from './steps.js';

const SIDE = '#side';
const LONGEST_IDENTITY = 256;

/** A row, how many equal ones there are, and how many rows of the other side it matches. */
type Entry = [row: Row, copies: number, partners: number];

interface Side {
  readonly slot: string;
  readonly isChanging: boolean;
  /** Set if its rows are only ever added and read, so that a list can hold them. Otherwise a map has their entries. */
  readonly isListed: boolean;
  readonly alone: Alone | undefined;
  /** The part of a record that is stored. */
  readonly stored: (record: Row) => Row;
  /** These take a row of this side, and then one of the other. */
  readonly matches: (own: Row, other: Row) => boolean;
  readonly pair: ((own: Row, other: Row) => Row) | undefined;
}

export function lowerRegularJoin(join: Join, method: JoinMethod, pairing: Pairing, lowering: Lowering): Records {
  const { matches = () => true, pair } = pairing;
  // One `process` takes both sides, so their keys have the same names.
  const key = new Layout().addKey(method.keys.map(({ left }) => left)).map((name) => `#${name}`);
  const parts = ([0, 1] as const).map((index) => {
    const input = index === 0 ? join.left : join.right;
    const { isChanging } = traitsOf(input);
    const layout = pairing.sides[index];
    const { values, tags, onward } = keyOfSide(join, method, index, pairing);
    const keys = new Layout();
    keys.addKey(values, tags);
    const fields = [...keys.fields.map(({ value }, i) => ({ name: key[i]!, value })), ...layout.fields];
    const records = isChanging
      ? withKey(lowering.project(input, fields, { onward }), lowering.id, key, [[SIDE, String(index)]])
      : lowering.project(input, [...fields, { name: SIDE, value: constant(index, INT) }], { onward });
    const side: Side = {
      slot: `${index === 0 ? 'left' : 'right'} of ${join.type} ${layout}`,
      isChanging,
      isListed: !isChanging && pairing.alone[index] === undefined && hasPairs(join),
      alone: pairing.alone[index],
      stored: generate(
        {},
        `return (row) => (${objectOf(layout.fields.map(({ name }) => [name, fieldIn('row', name)]))});`,
      ),
      matches: index === 0 ? matches : (own, other) => matches(other, own),
      pair: !hasPairs(join) ? undefined : index === 0 ? pair : (own, other) => pair(other, own),
    };
    return { records, side };
  });
  const sides = parts.map(({ side }) => side) as [Side, Side];
  const givesUpdates = traitsOf(join).isChanging;
  return keyed(parts[0]!.records.union(parts[1]!.records), key).process(lowering.idFor('join'), {
    state: Object.fromEntries(
      sides.map(({ slot, isListed }) => [slot, isListed ? listState(lowering.ttl) : mapState(lowering.ttl)]),
    ),
    onRecord(record, { state }, emit: (row: Row) => void) {
      const own = sides[record[SIDE] as 0 | 1];
      const other = sides[1 - (record[SIDE] as 0 | 1)]!;
      if (own.isListed && other.isListed) {
        const row = own.stored(record);
        for (const partner of (state[other.slot] as ListState<Row>).items)
          if (own.matches(row, partner)) emit(own.pair!(row, partner));
        (state[own.slot] as ListState<Row>).push(row);
        return;
      }
      const { before, after } = own.isChanging
        ? (record as unknown as RowUpdate)
        : { before: undefined, after: record };
      apply(
        { own, other, state, before: before && own.stored(before), after: after && own.stored(after) },
        (before, after) => {
          if (before !== undefined || after !== undefined) emit(givesUpdates ? { before, after } : after!);
        },
      );
    },
  });
}

interface Change extends RowUpdate {
  readonly own: Side;
  readonly other: Side;
  readonly state: Readonly<Record<string, unknown>>;
}

function nameOf(row: Row): string {
  const text = identityOf(row);
  return text.length <= LONGEST_IDENTITY ? text : createHash('sha256').update(text).digest('base64');
}

/** Each result that the change alters is emitted once, as it was and as it is. */
function apply(
  { own, other, state, before: old, after }: Change,
  emit: (before: Row | undefined, after: Row | undefined) => void,
): void {
  const entries = state[own.slot] as MapState<string, Entry>;
  // A row that has expired has no results left to take back.
  const before = old !== undefined && remove(entries, nameOf(old)) ? old : undefined;
  let [hadPartners, hasPartners] = [0, 0];
  /** Returns how many partners the other side's row has now. */
  const meet = (row: Row, copies: number, partners: number): number => {
    const was = before !== undefined && own.matches(before, row);
    const is = after !== undefined && own.matches(after, row);
    if (!was && !is) return partners;
    if (was) hadPartners += copies;
    if (is) hasPartners += copies;
    const now = partners + Number(is) - Number(was);
    const alone = partners > 0 === now > 0 ? undefined : other.alone;
    for (let i = 0; i < copies; i++) {
      emit(
        was && own.pair ? own.pair(before, row) : alone?.(row, partners > 0),
        is && own.pair ? own.pair(after, row) : alone?.(row, now > 0),
      );
    }
    return now;
  };
  if (other.isListed) {
    for (const row of (state[other.slot] as ListState<Row>).items) meet(row, 1, 0);
  } else {
    const others = state[other.slot] as MapState<string, Entry>;
    for (const [name, [row, copies, partners]] of others) {
      const now = meet(row, copies, partners);
      if (now !== partners && other.alone !== undefined) others.set(name, [row, copies, now]);
    }
  }
  if (own.alone !== undefined)
    emit(before && own.alone(before, hadPartners > 0), after && own.alone(after, hasPartners > 0));
  if (after === undefined) return;
  if (own.isListed) {
    (state[own.slot] as ListState<Row>).push(after);
  } else {
    const name = nameOf(after);
    entries.set(name, [after, (entries.get(name)?.[1] ?? 0) + 1, hasPartners]);
  }
}

function remove(entries: MapState<string, Entry>, name: string): boolean {
  const entry = entries.get(name);
  if (entry === undefined) return false;
  if (entry[1] > 1) entries.set(name, [entry[0], entry[1] - 1, entry[2]]);
  else entries.delete(name);
  return true;
}
