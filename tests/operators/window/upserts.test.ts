import { describe, expect, it } from 'vitest';
import {
  aggregatingState,
  count,
  distinct,
  type Emit,
  evictors,
  session,
  sum,
  triggers,
  tumbling,
  valueState,
} from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import {
  bag,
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

const TIMED = { time: 'at', disorder: '150ms' } as const;
const WHOLE = tumbling('1h', { offset: '30m' });
const totalOf = (records: Iterable<{ value: number }>): number =>
  [...records].reduce((all, { value }) => all + value, 0);

const FIRINGS = {
  early: { early: '10ms' },
  lateness: { lateness: '200ms' },
  'a count trigger': { trigger: triggers.count(1) },
  'a continuous trigger': { trigger: triggers.continuous('10ms') },
  'a trigger and an evictor': { trigger: triggers.continuous('10ms'), evict: evictors.count(1000) },
  'a purging trigger': { trigger: triggers.purging(triggers.count(1)) },
} as const;

describe.each(SCENARIOS)(NAME, (scenario) => {
  it.each(Object.entries(FIRINGS))(
    'what is computed from a window with %s counts each record once',
    async (name, options) => {
      const job = inline((flow) => {
        const input = flow.from('in', scripted<Event>(), name === 'lateness' ? { time: 'at' } : TIMED);
        const windows = input.keyBy('key').window(tumbling('100ms'), options);
        const rows = windows.aggregate('rows', { value: sum('value') });
        const streams = {
          aggregate: rows,
          finish: windows.aggregate('finish', { value: sum('value') }, ({ value }) => [{ value }]),
          reduce: windows.reduce('reduce', (a, b) => ({ id: a.id, key: a.key, at: a.at, value: a.value + b.value })),
          process: windows.process('process', (records) => [{ value: totalOf(records) }]),
          stateless: rows.process('stateless', { onRecord: (row, _, emit: Emit<{ value: number }>) => emit(row) }),
          stateful: rows.keyBy('key').process('stateful', {
            state: { last: valueState<number>() },
            onRecord(row, { state }, emit: Emit<{ value: number }>) {
              state.last.set(row.value);
              emit(row);
            },
          }),
          async: rows.mapAsync('async', async (row) => row, { concurrency: 4, timeout: '1m' }),
        };
        const totals = Object.entries(streams).map(([of, stream]) =>
          stream
            .map(({ value }) => ({ of, value }))
            .keyBy('of')
            .window(WHOLE)
            .aggregate(`total of ${of}`, { total: sum('value') }, (row) => [[of, row.total]]),
        );
        const running = rows.keyBy('key').aggregate('running', { total: sum('value') });
        const added = rows.keyBy('key').process('added', {
          state: { total: aggregatingState(sum<{ value: number }>('value')) },
          onRecord(row, { state }, emit: Emit<{ key: string; total: number }>) {
            state.total.add(row);
            emit({ key: row.key, total: state.total.get() });
          },
        });
        return { input, rows, running, added, totals: totals.reduce((a, b) => a.union(b)) };
      });
      const records = events(new Dice(scenario.seed), { count: 300 });
      const simulation = simulate(job, optionsOf(scenario));
      await feed(simulation, scenario, [[simulation.ports.input, records]]);

      const { rows, running, totals } = simulation.ports;
      const total = totalOf(records);
      expect(Object.fromEntries(totals.take())).toEqual({
        aggregate: total,
        finish: total,
        reduce: total,
        process: total,
        stateless: total,
        stateful: total,
        async: total,
      });
      expect(running.get({ key: 'hot' })?.total).toBe(totalOf(records.filter(({ key }) => key === 'hot')));
      expect(simulation.ports.added.take().findLast(({ key }) => key === 'hot')).toEqual(running.get({ key: 'hot' }));
      expect(rows.take().filter((row) => !row.final).length).toBeGreaterThan(20);
    },
  );

  it('merged sessions count once in a window, a table of sessions and a join', async () => {
    const job = inline((flow) => {
      const input = flow.from('in', scripted<Event>(), { time: 'at' });
      const sessions = input
        .keyBy('key')
        .window(session('20ms'), { lateness: '1s' })
        .aggregate('sessions', { n: count() });
      const total = sessions.window(WHOLE).aggregate('total', { records: sum('n'), keys: distinct('key') });
      const table = sessions
        .map((row) => ({ ...row, id: `${row.key} ${row.start}` }))
        .keyBy('id')
        .latest('table')
        .groupBy('key')
        .aggregate('groups', { records: sum('n') });
      const firsts = input.keyBy('key').window(WHOLE).first('firsts').keyBy('key');
      const pairs = sessions.keyBy('key').join('pairs', firsts, { ttl: '1h' }, ({ n }) => ({ value: n }));
      return { input, total, table, pairs };
    });
    const records = events(new Dice(scenario.seed), { count: 300, keys: 5 });
    const simulation = simulate(job, optionsOf(scenario));
    await feed(simulation, scenario, [[simulation.ports.input, records]]);

    const { total, table, pairs } = simulation.ports;
    const byKey = groupBy(records, ({ key }) => key);
    expect(total.take()).toMatchObject([{ records: 300, keys: byKey.size }]);
    for (const [key, own] of byKey) expect(table.get({ key })?.records).toBe(own.length);
    expect(totalOf(pairs.take())).toBe(300);
  });
});

const orders = [0, 15, 30].map((at, id) => ({ id, key: 'a', at, value: 100 }));

function forked(keepsFinal: 'yes' | 'no' | 'unseen') {
  return inline((flow) => {
    const input = flow.from('in', scripted<Event>(), { time: 'at' });
    const rows = input
      .keyBy('key')
      .window(tumbling('60ms'), { early: '10ms' })
      .aggregate('rows', { value: sum('value') });
    const kept = keepsFinal === 'no' ? rows : rows.filter((row) => row.final || keepsFinal === 'unseen');
    const named = kept.mapAsync('named', async (row) => row, { concurrency: 1, timeout: '1m' });
    return { input, named, total: named.window(WHOLE).aggregate('total', { value: sum('value') }) };
  });
}

it('a step that would pass upserts to both a sink and a window is refused, at the latest with its first', async () => {
  const refusal = /'rows' fires more than once.*'named'.*row\.final.*step: named/s;
  expect(() => simulate(forked('no'), { now: NOW })).toThrow(refusal);
  const unseen = simulate(forked('unseen'), { now: NOW });
  unseen.ports.input.push(...orders);
  await expect(unseen.finish()).rejects.toThrow(refusal);

  const filtered = simulate(forked('yes'), { now: NOW });
  filtered.ports.input.push(...orders);
  await filtered.finish();
  expect(filtered.ports.total.take()).toMatchObject([{ value: 300 }]);
});

it("a table of the latest rows still has a window's early ones, and its groups follow them", async () => {
  const job = inline((flow) => {
    const input = flow.from('in', scripted<Event>(), { time: 'at' });
    const rows = input
      .keyBy('key')
      .window(tumbling('60ms'), { early: '10ms' })
      .aggregate('rows', { value: sum('value') });
    const totals = rows
      .keyBy('key', 'start')
      .latest('live')
      .groupBy('start')
      .aggregate('all', { value: sum('value') });
    return { input, totals: totals.changes().map(({ after }) => after?.value) };
  });
  const simulation = simulate(job, { now: NOW });
  simulation.ports.input.push(...orders);
  simulation.ports.input.watermark(45);
  await simulation.advanceTo(NOW);
  expect(bag(simulation.ports.totals.take())).toEqual(bag([200, 300]));
});
