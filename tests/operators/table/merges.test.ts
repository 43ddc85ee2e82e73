/** Each way of merging, against a plain model, through evictions, crashes and rescales. */
import { describe, expect, it } from 'vitest';
import { approxDistinct, bitmapDistinct, count, distinct, fold, max, mean, min, sum } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import {
  ascending,
  Dice,
  type Event,
  events,
  feed,
  groupBy,
  inline,
  NAME,
  NOW,
  optionsOf,
  SCENARIOS,
  scripted,
} from '../../harness/simulated.js';
import { replayed } from './support.js';

const total = (rows: readonly Event[]) => rows.reduce((all, { value }) => all + value, 0);
const valuesOf = (rows: readonly Event[]) => rows.map(({ value }) => value);

describe.each(SCENARIOS)(NAME, (scenario) => {
  const input = events(new Dice(scenario.seed), { count: 1500 });

  it('latest keeps the highest sequence, and a deletion stays in force against older records', async () => {
    const job = inline((flow) => {
      const source = flow.from('in', scripted<Event>());
      const table = source.keyBy('key').latest('t', { sequence: 'at', deleteIf: ({ value }) => value < -50 });
      return { source, table, changes: table.changes() };
    });
    const simulation = simulate(job, optionsOf(scenario));
    await feed(simulation, scenario, [[simulation.ports.source, input]]);
    const expected = new Map<string, Event>();
    for (const event of input)
      if (event.at >= (expected.get(event.key)?.at ?? -Infinity)) expected.set(event.key, event);
    for (const [key, { value }] of expected) if (value < -50) expected.delete(key);
    expect(replayed(simulation.ports.changes.take(), ({ key }) => key)).toEqual(expected);
    for (const { key } of input) expect(simulation.ports.table.get({ key })).toEqual(expected.get(key));
  });

  it('aggregate equals the aggregates of all the records so far', async () => {
    const job = inline((flow) => {
      const source = flow.from('in', scripted<Event>());
      const table = source.keyBy('key').aggregate('t', {
        ...{ n: count(), total: sum((event: Event) => event.value) },
        low: min('value'),
        exact: distinct('value'),
        average: mean('value'),
        compact: bitmapDistinct(({ value }) => value + 100),
        about: approxDistinct('value'),
        ids: fold({
          init: (): number[] => [],
          add: (ids, { id }: Event) => (ids.push(id) > 3 ? ids.slice(1) : ids),
          merge: (a) => a,
          result: (ids) => ids,
        }),
      });
      return { source, changes: table.changes() };
    });
    const simulation = simulate(job, optionsOf(scenario));
    await feed(simulation, scenario, [[simulation.ports.source, input]]);
    const expected = [...groupBy(input, ({ key }) => key)].map(([key, rows]) => {
      const exact = new Set(valuesOf(rows)).size;
      const numbers = {
        n: rows.length,
        total: total(rows),
        low: Math.min(...valuesOf(rows)),
        average: total(rows) / rows.length,
      };
      return [
        key,
        { key, ...numbers, exact, compact: exact, about: exact, ids: rows.slice(-3).map(({ id }) => id) },
      ] as const;
    });
    const changes = simulation.ports.changes.take();
    expect(changes).toHaveLength(input.length);
    expect(replayed(changes, ({ key }) => key)).toEqual(new Map(expected));
  });

  it('groupBy follows rows that change, move between groups and go', async () => {
    const job = inline((flow) => {
      const source = flow.from('in', scripted<Event & { slot: number }>());
      const rows = source.keyBy('slot').latest('rows', { deleteIf: ({ id }) => id % 5 === 0 });
      const groups = rows.groupBy('key').aggregate('groups', {
        n: count(),
        total: sum('value'),
        low: min('value'),
        high: max('value'),
        exact: distinct('value'),
        ids: fold({
          init: () => new Set<number>(),
          add: (ids, { id }: Event) => ids.add(id),
          retract: (ids, { id }) => (ids.delete(id) ? ids : new Set([Number.NaN])),
          merge: (a) => a,
          result: ascending,
        }),
      });
      const sizes = groups.groupBy('n').aggregate('sizes', { groups: count() });
      return { source, groups: groups.changes(), sizes: sizes.changes() };
    });
    const dice = new Dice(scenario.seed);
    const slotted = input.map((event) => ({ ...event, slot: dice.below(200) }));
    const simulation = simulate(job, optionsOf(scenario));
    await feed(simulation, scenario, [[simulation.ports.source, slotted]]);
    const rows = [...new Map(slotted.map((row) => [row.slot, row])).values()].filter(({ id }) => id % 5 !== 0);
    const expected = [...groupBy(rows, ({ key }) => key)].map(([key, group]) => {
      const values = valuesOf(group);
      const extremes = { low: Math.min(...values), high: Math.max(...values), exact: new Set(values).size };
      return { key, n: group.length, total: total(group), ...extremes, ids: ascending(group.map(({ id }) => id)) };
    });
    expect(replayed(simulation.ports.groups.take(), ({ key }) => key)).toEqual(
      new Map(expected.map((row) => [row.key, row])),
    );
    const sizes = [...groupBy(expected, ({ n }) => String(n))].map(
      ([n, all]) => [n, { n: Number(n), groups: all.length }] as const,
    );
    expect(replayed(simulation.ports.sizes.take(), ({ n }) => String(n))).toEqual(new Map(sizes));
  });

  it('rows expire with all that is kept beside them, and leave their groups', async () => {
    const job = inline((flow) => {
      const source = flow.from('in', scripted<Event & { part: number }>(), { time: 'at', disorder: '120ms' });
      const table = source
        .keyBy('key', 'part')
        .aggregate('t', { n: count(), exact: distinct('value') }, { ttl: '50ms', order: 'event' });
      const groups = table.groupBy('part').aggregate('groups', { high: max('n'), keys: distinct('key') });
      return { source, changes: table.changes(), groups: groups.changes() };
    });
    const parted = input.map((event) => ({ ...event, part: event.id % 3 }));
    const simulation = simulate(job, optionsOf(scenario));
    const port = {
      push(...records: typeof parted) {
        simulation.ports.source.push(...records);
        if (records.at(-1) === parted.at(-1)) simulation.ports.source.watermark(1e6);
      },
    };
    await feed(simulation, scenario, [[port, parted]]);
    const name = ({ key, part }: { key: string; part: number }) => `${key} ${part}`;
    const actual = groupBy(simulation.ports.changes.take(), name);
    for (const [key, rows] of groupBy(
      parted.toSorted((a, b) => a.at - b.at),
      name,
    )) {
      const expected: unknown[] = [];
      let life: Event[] = [];
      for (const [i, row] of rows.entries()) {
        life.push(row);
        expected.push([row.at, life.length, new Set(valuesOf(life)).size]);
        if (rows[i + 1] !== undefined && rows[i + 1]!.at < row.at + 50) continue;
        expected.push([row.at + 50, undefined, undefined]);
        life = [];
      }
      expect(actual.get(key)!.map(({ at, after }) => [at, after?.n, after?.exact])).toEqual(expected);
    }
    expect(replayed(simulation.ports.groups.take(), ({ part }) => String(part))).toEqual(new Map());
    expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
  });
});

it('patch fills in fields from either side, and null or undefined clears none', async () => {
  type Part = { id: string; a?: number | null; b?: number | undefined };
  const job = inline((flow) => {
    const source = flow.from('in', scripted<Part>());
    return { source, table: source.keyBy('id').patch('t') };
  });
  const simulation = simulate(job, { now: NOW });
  const { source, table } = simulation.ports;
  source.push(
    { id: 'x', a: 1 },
    { id: 'x', b: 2 },
    { id: 'x', a: null, b: undefined },
    { id: 'x', b: 0 },
    { id: 'y', a: null },
  );
  await simulation.finish();
  expect([table.get({ id: 'x' }), table.get({ id: 'y' })]).toEqual([
    { id: 'x', a: 1, b: 0 },
    { id: 'y', a: null },
  ]);
});

it('a TTL on the wall clock removes a row that nobody touches, and says so', async () => {
  const job = inline((flow) => {
    const source = flow.from('in', scripted<{ id: number }>());
    const table = source.keyBy('id').latest('t', { ttl: '1m', clock: 'wall' });
    return { source, table, changes: table.changes() };
  });
  const simulation = simulate(job, { now: 0 });
  const { source, table, changes } = simulation.ports;
  source.push({ id: 1 });
  await simulation.advanceTo(59_999);
  await simulation.crash({ workers: 3 });
  expect(table.get({ id: 1 })).toEqual({ id: 1 });
  await simulation.advanceTo(60_000);
  expect(changes.take()).toEqual([
    { id: 1, at: 0, before: undefined, after: { id: 1 } },
    { id: 1, at: 60_000, before: { id: 1 }, after: undefined },
  ]);
  expect(simulation.stateSize().entries).toBe(0);
});

it('what the wall clock expires leaves its group at once, though the table is in event order', async () => {
  const job = inline((flow) => {
    const source = flow.from('in', scripted<{ id: number; shop: string; at: number }>(), { time: 'at' });
    const table = source.keyBy('id').latest('t', { ttl: '1m', clock: 'wall', order: 'event' });
    return { source, shops: table.groupBy('shop').aggregate('shops', { n: count() }) };
  });
  const simulation = simulate(job, { now: NOW });
  const { source, shops } = simulation.ports;
  source.push({ id: 1, shop: 's', at: 0 });
  source.watermark(0);
  await simulation.advanceTo(NOW);
  expect(shops.get({ shop: 's' })).toEqual({ shop: 's', n: 1 });
  await simulation.advanceTo(NOW + 60_000);
  expect(shops.get({ shop: 's' })).toBeUndefined();
});
