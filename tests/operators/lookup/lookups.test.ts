import { describe, expect, it } from 'vitest';
import { simulate } from '../../../src/testing/index.js';
import {
  ascending,
  Dice,
  feed,
  idsOf,
  inline,
  maybeCrash,
  NAME,
  NOW,
  optionsOf,
  SCENARIOS,
  scripted,
} from '../../harness/simulated.js';

type Row = { id: number; a: string; b: number; c: number; at: number; deletes: boolean };

/** One prefix has several chunks of rows, and others come and go whole. */
function rowsOf(dice: Dice, count: number, firstId = 0): Row[] {
  return Array.from({ length: count }, (_, i) => {
    const isWide = dice.below(2) === 0;
    const key = isWide
      ? { a: 'wide', b: dice.below(2), c: dice.below(250) }
      : { a: `a${dice.below(12)}`, b: dice.below(2), c: dice.below(2) };
    return { id: firstId + i, ...key, at: (firstId + i) * 2, deletes: dice.below(3) === 0 };
  });
}

function liveUnder(rows: readonly Row[], asked: Row, fields: number): Row[] {
  const latest = new Map(rows.map((row) => [`${row.a} ${row.b} ${row.c}`, row]));
  const names = (['a', 'b', 'c'] as const).slice(0, fields);
  return [...latest.values()].filter((row) => !row.deletes && names.every((name) => row[name] === asked[name]));
}

const listing = (asked: Row, rows: Iterable<Row>) => ({ id: asked.id, found: ascending(idsOf(rows)) });
const byId = <T extends { id: number }>(rows: T[]) => rows.sort((x, y) => x.id - y.id);

describe.each(SCENARIOS)(NAME, (scenario) => {
  it.each([1, 2, 3])('a table spread by %i fields gives the rows under each longer prefix', async (spreadBy) => {
    const job = inline((flow) => {
      const writes = flow.from('writes', scripted<Row>());
      const asks = flow.from('asks', scripted<Row>());
      const table = writes.keyBy('a', 'b', 'c').latest('t', { spreadBy, deleteIf: (row) => row.deletes });
      const keys = [asks.keyBy('a'), asks.keyBy('a', 'b'), asks.keyBy('a', 'b', 'c')] as ReturnType<
        typeof asks.keyBy<['a']>
      >[];
      const found = keys
        .slice(spreadBy - 1)
        .map((keyed, i) =>
          keyed.lookup(`by ${i}`, table, (asked, rows) => ({ fields: spreadBy + i, ...listing(asked, rows) })),
        );
      return { writes, asks, found: found.reduce((all, each) => all.union(each)) };
    });
    const dice = new Dice(scenario.seed);
    const simulation = simulate(job, optionsOf(scenario));
    const written: Row[] = [];
    for (let round = 0; round < 4; round++) {
      const rows = round < 3 ? rowsOf(dice, 500, written.length) : written.map((row) => ({ ...row, deletes: true }));
      written.push(...rows);
      simulation.ports.writes.push(...rows);
      await maybeCrash(simulation, scenario, dice);
      await simulation.advanceTo(NOW);
      const asked = rowsOf(dice, 12);
      simulation.ports.asks.push(...asked);
      await maybeCrash(simulation, scenario, dice);
      await simulation.advanceTo(NOW);
      const found = simulation.ports.found.take();
      for (let fields = spreadBy; fields <= 3; fields++) {
        const expected = asked.map((each) => ({ fields, ...listing(each, liveUnder(written, each, fields)) }));
        expect(byId(found.filter((each) => each.fields === fields))).toEqual(expected);
      }
    }
    expect(simulation.stateSize().entries).toBe(0);
  });

  it('in event order it sees the table as of its own time, however far ahead that has run', async () => {
    const job = inline((flow) => {
      const writes = flow.from('writes', scripted<Row>(), { time: 'at' });
      const asks = flow.from('asks', scripted<Row>(), { time: 'at' });
      const table = writes
        .keyBy('a', 'b', 'c')
        .latest('t', { ttl: '700ms', order: 'event', deleteIf: (row) => row.deletes });
      return { writes, asks, found: asks.keyBy('a').lookup('l', table, listing, { order: 'event' }) };
    });
    const dice = new Dice(scenario.seed);
    const written = rowsOf(dice, 1000);
    const asked = rowsOf(dice, 150).map((row) => ({ ...row, at: row.id * 17 }));
    const simulation = simulate(job, optionsOf(scenario));
    simulation.ports.writes.push(...written);
    await simulation.advanceTo(NOW);
    await feed(simulation, scenario, [[simulation.ports.asks, asked]]);
    const expected = asked.map((each) => {
      const live = liveUnder(
        written.filter(({ at }) => at <= each.at),
        each,
        1,
      );
      return listing(
        each,
        live.filter(({ at }) => at + 700 > each.at),
      );
    });
    expect(byId(simulation.ports.found.take())).toEqual(expected);
  });

  it.each(['arrival', 'event'] as const)(
    'driven by a change, in %s order, it sees that change or a later one',
    async (order) => {
      const job = inline((flow) => {
        const writes = flow.from('writes', scripted<Row>(), { time: 'at', disorder: '1s' });
        const table = writes.keyBy('a', 'b').latest('t');
        const seen = table
          .changes()
          .keyBy('a', 'b')
          .lookup('l', table, ({ after }, [row]) => row!.id - after!.id, { order });
        return { writes, seen };
      });
      const dice = new Dice(scenario.seed);
      const written = rowsOf(dice, 800).map((row) => ({ ...row, at: row.at - dice.below(300) }));
      const simulation = simulate(job, optionsOf(scenario));
      await feed(simulation, scenario, [[simulation.ports.writes, written]]);
      expect(simulation.ports.seen.take().filter((lead) => lead >= 0)).toHaveLength(written.length);
      expect(simulation.stateSize().entries).toBe(new Set(written.map(({ a, b }) => a + b)).size);
    },
  );
});

it('its rows can be read twice and side by side, but not after the call', async () => {
  let kept: Iterable<unknown> = [];
  const job = inline((flow) => {
    const writes = flow.from('writes', scripted<{ a: number; b: number; c: number }>());
    const asks = flow.from('asks', scripted<{ a: number }>());
    const pairs = asks.keyBy('a').lookup('l', writes.keyBy('a', 'b', 'c').latest('t'), (_, rows) => {
      kept = rows;
      const found = [];
      for (const x of rows) for (const y of rows) found.push(x.c * 10 + y.c);
      return ascending(found);
    });
    return { writes, asks, pairs };
  });
  const simulation = simulate(job, { now: NOW });
  simulation.ports.writes.push({ a: 0, b: 1, c: 1 }, { a: 0, b: 1, c: 2 }, { a: 0, b: 2, c: 3 });
  await simulation.advanceTo(NOW);
  simulation.ports.asks.push({ a: 0 });
  await simulation.finish();
  expect(simulation.ports.pairs.take()).toEqual([[11, 12, 13, 21, 22, 23, 31, 32, 33]]);
  expect(() => [...kept]).toThrow('can be read only during its callback');
});
