/** A table, and the ways to see what it holds. */
import { type Change, count, type Stream } from 'millrace';
import { mix } from '../dice.js';
import { duration, type Event, unorderedHash } from '../event.js';
import { SHUFFLED, type Step, type StepKind } from '../step.js';
import { type AnyTable, drawForm, type Form, groupsOf, hashOf, keyedLike, type Row, tableOf } from './table-form.js';

function featuresOf({ merge, fields, spreadBy, order, ttlMs, isKept }: Form): Step['features'] {
  return [
    `table: ${merge}`,
    order === 'event' && 'table: event order',
    ttlMs > 0 && 'table: TTL',
    isKept && 'table: keptIn',
    spreadBy < fields && 'table: prefix index',
    spreadBy > 1 && 'table: spread by several fields',
  ];
}

function listing(asked: Event, rows: Iterable<Row>): Event {
  const found = unorderedHash(Array.from(rows, (row) => ({ value: hashOf(row) })));
  return { key: asked.key, at: asked.at, value: mix(asked.value, found) };
}

function eventOf({ key, at, before, after }: Change<Row, readonly ['key']>): Event {
  return { key, at, value: mix(hashOf(before), hashOf(after)) };
}

/** Without a last watermark, what expires near the end varies, so a row that goes shows only in the next `before`. */
export const tableChanges: StepKind = ({ dice, input, keeping }) => {
  const form = drawForm(dice, input.traits, keeping);
  if (form.fixes !== 'changes') return undefined;
  const expires = form.ttlMs > 0;
  const needsLastWatermark = expires && dice.oneIn(2);
  const eventsOf = (table: AnyTable): Stream<Event> =>
    table
      .changes()
      .filter(({ after }) => after !== undefined || needsLastWatermark || !expires)
      .map(eventOf);
  return {
    kind: "a table's changes",
    inputs: [input],
    options: { ...form, needsLastWatermark },
    features: [...featuresOf(form), needsLastWatermark && 'table: expiry in changes'],
    needsLastWatermark,
    traits: {
      ...input.traits,
      ...SHUFFLED,
      order: form.fields === 1 && !expires ? 'key' : 'none',
      time: form.order === 'event' ? 'punctual' : input.traits.time,
      isPrompt: input.traits.isPrompt && form.order === 'arrival' && !expires,
    },
    build: (id, { streamOf }) => eventsOf(tableOf(id, form, streamOf(input))),
  };
};

/** The order of the changes varies, so only the rows that they add up to are compared. The input passes by. */
export const tableRows: StepKind = ({ dice, input, keeping }) => {
  const form = drawForm(dice, input.traits, keeping);
  const fields = dice.pick([['shade'], ['key'], ['shade', 'key']] as const);
  const name = dice.pick([undefined, undefined, 'tumbling', 'sliding', 'cumulative']);
  const window = name && { name, sizeMs: 50 };
  const spreadBy = 1 + dice.below(fields.length);
  // In a tiny cache, sorting a large input would take longer than a hundred other seeds.
  const grouping = { fields, spreadBy, isSorted: dice.oneIn(2) && input.traits.size <= 400, window };
  return {
    kind: 'groupBy',
    inputs: [input],
    options: { ...form, grouping },
    features: [
      ...featuresOf(form),
      grouping.isSorted && 'groupBy: sorted',
      name !== undefined && `groupBy: ${name} window`,
    ],
    needsLastWatermark: form.ttlMs > 0,
    traits: input.traits,
    build(id, { streamOf, showRows }) {
      const table = tableOf(id, form, streamOf(input));
      const groups = groupsOf(`${id} groups`, table, grouping);
      showRows(id, table);
      showRows(`${id} groups`, groups);
      return streamOf(input);
    },
  };
};

/** As with groups, only the rows are compared. */
export const tableJoin: StepKind = ({ dice, input, other, keeping }) => {
  const [left, right] = [drawForm(dice, input.traits, keeping), drawForm(dice, other.traits, keeping)];
  // On the whole of the right table's key, the results have the left table's.
  const on = right.fields === 1 && dice.oneIn(2) ? 'key' : 'ref';
  const outer = dice.pick([undefined, 'left', 'right', 'full']);
  return {
    kind: 'join of tables',
    inputs: [input, other],
    options: { left, right, on, outer },
    features: [`join of tables: ${outer ?? 'inner'}`, `join of tables: on ${on}`],
    needsLastWatermark: left.ttlMs + right.ttlMs > 0,
    traits: input.traits,
    build(id, { streamOf, showRows }) {
      const lefts = tableOf(`${id} left`, left, streamOf(input));
      const rights = tableOf(`${id} right`, right, streamOf(other));
      const joined = lefts.join(id, rights, { on: on === 'key' ? { key: on } : { ref: on }, outer }, (a, b) => ({
        value: mix(hashOf(a), hashOf(b)),
        shade: (a ?? b)!.shade,
      })) as unknown as AnyTable;
      showRows(id, joined);
      showRows(`${id} groups`, joined.groupBy('shade').aggregate(`${id} groups`, { rows: count() }) as never);
      return streamOf(input);
    },
  };
};

/** A change is passed on by the next one or by a timer, whichever comes first, so its event time varies. */
export const thinnedChanges: StepKind = ({ dice, input, keeping }) => {
  const form = { ...drawForm(dice, input.traits, keeping), ttlMs: 0 };
  if (form.fixes !== 'changes' || input.traits.time !== 'punctual') return undefined;
  const everyMs = dice.pick([10, 200, 1500]);
  return {
    kind: 'thin',
    inputs: [input],
    options: { ...form, everyMs },
    features: featuresOf(form),
    traits: { ...input.traits, ...SHUFFLED, order: 'none', time: 'loose', isPrompt: false },
    build: (id, { streamOf }) =>
      tableOf(`${id} table`, form, streamOf(input))
        .thin(id, duration(everyMs), { clock: 'event' })
        .changes()
        .map(eventOf),
  };
};

export const finalRows: StepKind = ({ dice, input, keeping }) => {
  const form = drawForm(dice, input.traits, keeping);
  return {
    kind: 'finalRows',
    inputs: [input],
    options: form,
    features: featuresOf(form),
    needsLastWatermark: form.ttlMs > 0,
    traits: { ...input.traits, ...SHUFFLED, order: 'none', time: 'loose', isPrompt: false },
    build: (id, { streamOf }) =>
      tableOf(id, form, streamOf(input))
        .finalRows()
        .map((row) => ({ key: row.key, at: 1, value: hashOf(row) })),
  };
};

export const tableLookup: StepKind = ({ dice, input, other, keeping }) => {
  if (input.traits.time !== 'punctual' || other.traits.time !== 'punctual') return undefined;
  const form = drawForm(dice, other.traits, keeping);
  if (form.fixes === 'rows') return undefined;
  // A group has its table's order, and the changes of several partitions arrive in none.
  const isGrouped = form.order === 'event' && dice.oneIn(2);
  const fields = isGrouped ? 1 : form.spreadBy + dice.below(form.fields - form.spreadBy + 1);
  return {
    kind: 'lookup in event order',
    inputs: [input, other],
    options: { ...form, isGrouped, asksBy: fields },
    features: [
      ...featuresOf(form),
      isGrouped ? 'lookup: in a groupBy' : fields < form.fields && 'lookup: by a prefix',
      form.ttlMs > 0 && 'lookup: rows that expire',
    ],
    needsLastWatermark: isGrouped && form.ttlMs > 0,
    traits: { ...input.traits, ...SHUFFLED, order: 'none', isPrompt: false },
    build(id, { streamOf }) {
      const table = tableOf(`${id} table`, form, streamOf(other));
      const asked = isGrouped
        ? groupsOf(`${id} groups`, table, { fields: ['key', 'shade'], spreadBy: 1, isSorted: false })
        : table;
      return keyedLike(form, streamOf(input), fields).lookup(id, asked, listing, { order: 'event' });
    },
  };
};
