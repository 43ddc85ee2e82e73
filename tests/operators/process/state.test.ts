import { describe, expect, it } from 'vitest';
import {
  aggregatingState,
  type Emit,
  listState,
  mapState,
  reducingState,
  type SlotOptions,
  sum,
  timer,
  valueState,
} from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import {
  ascending,
  bag,
  Dice,
  type Event,
  events,
  feed,
  groupBy,
  idsOf,
  inline,
  maybeCrash,
  NAME,
  NOW,
  optionsOf,
  SCENARIOS,
  scripted,
  withWatermarks,
} from '../../harness/simulated.js';

const SCRIPTED_TIME = { time: 'at', disorder: 'any' } as const;
const TTL = 150;
const LIST_MAX = 140;
const OPS = ['write', 'write', 'write', 'write', 'read', 'thin', 'delete'] as const;

interface Op extends Event {
  op: (typeof OPS)[number] | 'clear';
}

/** One key's state of every kind. Nothing is ever removed for its age: it is only hidden. */
class StateModel {
  private readonly cells = new Map<string, { value: number; expiresAt: number }>();
  private list: { value: number; expiresAt: number }[] = [];
  /** Until when the last read keeps the whole list. */
  private listKeptUntil = -Infinity;
  now = 0;

  constructor(
    private readonly ttlMs: number,
    private readonly refreshes: boolean,
  ) {}

  run({ op, id, value }: Op): unknown {
    const entry = `map ${id % 23}`;
    if (op === 'write') {
      this.set('value', value);
      this.set('reduced', (this.get('reduced') ?? 0) + value);
      this.set(entry, id);
      this.list.push({ value: id, expiresAt: Math.max(this.now + this.ttlMs, this.listKeptUntil) });
      const live = this.list.filter(({ expiresAt }) => expiresAt > this.now);
      if (live.length > LIST_MAX) {
        const dropped = live.slice(0, -LIST_MAX);
        this.list = this.list.filter((item) => !dropped.includes(item));
      }
    } else if (op === 'delete') {
      this.cells.delete(entry);
    } else if (op === 'clear') {
      this.cells.clear();
      this.list = [];
      this.listKeptUntil = -Infinity;
    } else if (op === 'thin') {
      for (const [name, held] of this.entries()) {
        if (held % 3 === 0) this.cells.delete(`map ${name}`);
        else if (held % 3 === 1) this.set(`map ${name}`, held + 1);
      }
    } else {
      const live = this.list.filter(({ expiresAt }) => expiresAt > this.now);
      if (this.refreshes) {
        this.list = live;
        this.listKeptUntil = live.length > 0 ? Math.max(this.listKeptUntil, this.now + this.ttlMs) : -Infinity;
        for (const item of live) item.expiresAt = Math.max(item.expiresAt, this.now + this.ttlMs);
      }
      const reduced = this.get('reduced');
      const items = live.map((item) => item.value);
      return [id, this.get('value'), reduced, reduced ?? 0, items, items.length, this.entries().sort()];
    }
    return undefined;
  }

  private entries(): [number, number][] {
    return Array.from({ length: 23 }, (_, name) => [name, this.get(`map ${name}`)]).filter(
      (entry): entry is [number, number] => entry[1] !== undefined,
    );
  }

  private get(name: string): number | undefined {
    const cell = this.cells.get(name);
    if (cell === undefined || cell.expiresAt <= this.now) return undefined;
    if (this.refreshes) this.set(name, cell.value);
    return cell.value;
  }

  private set(name: string, value: number): void {
    const expiresAt = Math.max(this.now + this.ttlMs, this.cells.get(name)?.expiresAt ?? -Infinity);
    this.cells.set(name, { value, expiresAt });
  }
}

function stateJob(options: SlotOptions) {
  return inline((flow) => {
    const input = flow.from('in', scripted<Op>(), SCRIPTED_TIME);
    const reads = input.keyBy('key').process('state', {
      state: {
        value: valueState<number>(options),
        reduced: reducingState<number>((a, b) => a + b, options),
        summed: aggregatingState(sum<Op>('value'), options),
        list: listState<number>({ ...options, max: LIST_MAX }),
        map: mapState<number, number>(options),
      },
      onRecord(record, { state }, emit: Emit<unknown[]>) {
        const { value, reduced, summed, list, map } = state;
        const { op, id } = record;
        if (op === 'write') {
          value.set(record.value);
          reduced.add(record.value);
          summed.add(record);
          list.push(id);
          map.set(id % 23, id);
        } else if (op === 'delete') {
          map.delete(id % 23);
        } else if (op === 'clear') {
          for (const handle of Object.values(state)) handle.clear();
        } else if (op === 'thin') {
          for (const [name, held] of map) {
            if (held % 3 === 0) map.delete(name);
            else if (held % 3 === 1) map.set(name, held + 1);
          }
        } else {
          emit([id, value.get(), reduced.get(), summed.get(), [...list.items], list.size, [...map].sort()]);
        }
      },
    });
    return { input, reads };
  });
}

const TTLS: readonly SlotOptions[] = [
  {},
  { ttl: `${TTL}ms` },
  { ttl: `${TTL}ms`, refreshOn: 'read' },
  { ttl: `${TTL}ms`, clock: 'wall' },
  { ttl: `${TTL}ms`, clock: 'wall', refreshOn: 'read' },
];

describe.each(SCENARIOS)(NAME, (scenario) => {
  it.each(TTLS)('every kind of state agrees with a model, given %j', async (options) => {
    const dice = new Dice(scenario.seed);
    const simulation = simulate(stateJob(options), optionsOf(scenario));
    const { input, reads } = simulation.ports;
    const models = new Map<string, StateModel>();
    const expected = [];
    let id = 0;
    let elapsed = 0;
    let watermark = -Infinity;
    for (let round = 0; round < 8; round++) {
      for (let i = 0; i < 160; i++) {
        const key = dice.below(2) === 0 ? 'hot' : `k${dice.below(30)}`;
        const op = key !== 'hot' && dice.below(30) === 0 ? 'clear' : dice.pick(OPS);
        const record: Op = { id: id++, key, op, at: elapsed - 200 + dice.below(80), value: dice.below(100) };
        input.push(record);
        if (!models.has(key)) models.set(key, new StateModel(options.ttl ? TTL : Infinity, 'refreshOn' in options));
        const model = models.get(key)!;
        model.now = options.clock === 'wall' ? elapsed : Math.max(record.at, watermark);
        expected.push(model.run(record));
      }
      elapsed += dice.pick([1, 25, 50, 75]);
      watermark = elapsed - 190;
      input.watermark(watermark);
      await maybeCrash(simulation, scenario, dice);
      await simulation.advanceTo(NOW + elapsed);
    }
    expect(bag(reads.take())).toEqual(bag(expected.filter(Boolean)));

    const { entries } = simulation.stateSize();
    expect(entries).toBeGreaterThan(100);
    input.watermark(elapsed + TTL);
    await simulation.advanceTo(NOW + elapsed + TTL);
    expect(simulation.stateSize().entries).toBe(options.ttl ? 0 : entries);
  });

  it.each(['event', 'wall'] as const)('fires each %s timer once, in order, unless moved or cleared', async (clock) => {
    const dice = new Dice(scenario.seed);
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from(
          'in',
          scripted<{ key: number; tag: number; at: number; due?: number }>(),
          SCRIPTED_TIME,
        );
        const fired = input.keyBy('key').process('timers', {
          state: { alarm: timer<number>({ clock }), last: valueState<number>() },
          onRecord({ tag, due }, { state }) {
            if (due === undefined) state.alarm.clear(tag);
            else state.alarm.set(due, tag);
          },
          onTimer({ tag, at }, { key, state }, emit: Emit<unknown[]>) {
            emit([key.key, tag, at, at >= (state.last.get() ?? at)]);
            state.last.set(at);
          },
        });
        return { input, fired };
      }),
      optionsOf(scenario),
    );
    const { input, fired } = simulation.ports;
    const pending = new Map<string, [key: number, tag: number, due: number]>();
    let time = NOW;
    for (const [count, stride] of [
      [3000, 40],
      [500, 60],
      [300, 5000],
      [300, 10 ** 7],
      [0, 10 ** 11],
    ] as const) {
      for (let i = 0; i < count; i++) {
        const [key, tag] = [dice.below(50), dice.below(200)];
        const kind = dice.below(10);
        // The virtual clock stops at every wall timer, so those share their times.
        const spread = clock === 'wall' ? 10 ** dice.below(11) : dice.below(10 ** dice.below(11));
        const due = kind === 0 ? undefined : time + (kind < 7 ? 100 : 1 + spread);
        input.push({ key, tag, at: 0, due });
        if (due === undefined) pending.delete(`${key} ${tag}`);
        else pending.set(`${key} ${tag}`, [key, tag, due]);
      }
      time += stride;
      input.watermark(time);
      await maybeCrash(simulation, scenario, dice);
      await simulation.advanceTo(time);
      const due = [...pending.values()].filter(([, , at]) => at <= time);
      for (const [key, tag] of due) pending.delete(`${key} ${tag}`);
      expect(bag(fired.take())).toEqual(bag(due.map((entry) => [...entry, true])));
      expect(simulation.stateSize().timers).toBe(pending.size);
      if (scenario.crashes && stride === 40) await simulation.crash({ workers: 1 + (scenario.workers % 3) });
    }
    expect(pending.size).toBe(0);
  });

  it("with order: 'event', runs records in time order and before the timers of their time", async () => {
    const dice = new Dice(scenario.seed);
    const splits = [0, 1000].map((firstId) => events(dice, { count: 400, behind: 50, firstId }));
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<Event>(), { time: 'at', disorder: '50ms' });
        const calls = input.keyBy('key').process('ordered', {
          order: 'event',
          state: { calls: valueState<number>(), alarm: timer<number>() },
          onRecord({ key, at }, { state }, emit: Emit<unknown[]>) {
            state.calls.set((state.calls.get() ?? 0) + 1);
            state.alarm.set(at + 3, at + 3);
            emit([key, state.calls.get(), at, 'record']);
          },
          onTimer({ at }, { key, state }, emit) {
            state.calls.set(state.calls.get()! + 1);
            emit([key.key, state.calls.get(), at, 'timer']);
          },
        });
        return { input, calls };
      }),
      optionsOf(scenario),
    );
    const { input, calls } = simulation.ports;
    await feed(
      simulation,
      scenario,
      splits.map((split, i) => [input.split(`s${i}`), split]),
    );
    const expected = [...groupBy(splits.flat(), ({ key }) => key)].flatMap(([key, records]) =>
      [
        ...records.map(({ at }) => [at, 'record'] as const),
        ...[...new Set(records.map(({ at }) => at + 3))].map((at) => [at, 'timer'] as const),
      ]
        .sort((a, b) => a[0] - b[0])
        .map((call, i) => [key, i + 1, ...call]),
    );
    expect(bag(calls.take())).toEqual(bag(expected));
  });

  it("with order: 'event', rejects what is at or behind the watermark", async () => {
    const split = events(new Dice(scenario.seed), { count: 300 });
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<Event>(), { time: 'at', disorder: '10ms' });
        input.keyBy('key').process('ordered', { order: 'event', onRecord() {} });
        return { input, rejects: flow.rejects.map(({ record }) => record as Event) };
      }),
      { ...optionsOf(scenario), workers: 1 },
    );
    await feed(simulation, { ...scenario, crashes: false }, [[simulation.ports.input, split]]);
    const late = [...withWatermarks(split, 10)].filter(([{ at }, watermark]) => at <= watermark);
    expect(ascending(idsOf(simulation.ports.rejects.take()))).toEqual(late.map(([{ id }]) => id));
  });

  it('keeps a broadcast table whole across crashes, without its deleted rows', async () => {
    const dice = new Dice(scenario.seed);
    const simulation = simulate(
      inline((flow) => {
        const changes = flow.from('changes', scripted<{ name: number; value: number }>());
        const rules = changes.keyBy('name').latest('rules', { deleteIf: ({ value }) => value < 0 });
        const probes = flow.from('probes', scripted<{ key: number }>());
        const seen = probes.keyBy('key').process('probe', {
          broadcast: { rules },
          onRecord({ key }, { broadcast }, emit: Emit<unknown[]>) {
            emit([key, broadcast.rules.get(key)?.value, broadcast.rules.rows.length]);
          },
        });
        return { changes, rules, probes, seen };
      }),
      optionsOf(scenario),
    );
    const { changes, rules, probes, seen } = simulation.ports;
    const model = new Map<number, number>();
    const keys = Array.from({ length: 300 }, (_, key) => key);
    for (let round = 0; round < 3; round++) {
      for (let i = 0; i < 300; i++) {
        const change = { name: dice.pick(keys), value: dice.below(40) - 10 };
        changes.push(change);
        if (change.value < 0) model.delete(change.name);
        else model.set(change.name, change.value);
      }
      await simulation.advanceTo(NOW);
      probes.push(...keys.map((key) => ({ key })));
      if (scenario.crashes) await simulation.crash({ workers: 1 + dice.below(3) });
      await simulation.advanceTo(NOW);
      expect(bag(seen.take())).toEqual(bag(keys.map((key) => [key, model.get(key), model.size])));
      expect(keys.map((name) => rules.get({ name })?.value)).toEqual(keys.map((name) => model.get(name)));
    }
  });
});

describe.each([undefined, '0.02MB'] as const)('a list without keys, memory %s', (memory) => {
  it('keeps its order on one worker, and is shared out whole on a rescale', async () => {
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<{ key: number; item?: number }>());
        const spread = input.keyBy('key').process('spread', {
          onRecord: (record, _context, emit: Emit<typeof record>) => void emit(record),
        });
        const lists = spread.process('lists', {
          state: { list: listState<number>() },
          onRecord({ item }, { state: { list } }, emit: Emit<number[]>) {
            if (item !== undefined) list.push(item);
            else if (list.size > 0) emit([...list.items]);
            if (item === undefined && list.size !== [...list.items].length) throw new Error('The size is wrong.');
          },
        });
        return { input, lists };
      }),
      { now: NOW, workers: 1, memory },
    );
    const { input, lists } = simulation.ports;
    const items = Array.from({ length: 1500 }, (_, i) => i);
    const shares = async (workers: number): Promise<number[][]> => {
      await simulation.advanceTo(NOW);
      await simulation.crash({ workers });
      input.push(...Array.from({ length: 20 }, (_, key) => ({ key })));
      await simulation.advanceTo(NOW);
      return [...new Map(lists.take().map((list) => [list[0], list])).values()];
    };
    input.push(...items.map((item) => ({ key: 0, item })));
    expect(await shares(1)).toEqual([items]);
    const thirds = await shares(3);
    expect(ascending(thirds.flat())).toEqual(items);
    expect(thirds.map(({ length }) => length > 400)).toEqual([true, true, true]);
    expect(await shares(1)).toEqual([items]);
  });
});

describe('edges of time', () => {
  const ending = (clock: 'event' | 'wall') =>
    inline((flow) => {
      const input = flow.from('in', scripted<{ key: string; at: number }>(), SCRIPTED_TIME);
      const seen = input.keyBy('key').process('step', {
        state: {
          before: valueState<string>({ ttl: '1s' }),
          own: valueState<string>({ ttl: '1s' }),
          alarm: timer({ clock }),
        },
        onRecord({ at }, { state }) {
          state.before.set('before');
          state.alarm.set(at + 5000);
        },
        onTimer({ at }, { state }, emit: Emit<unknown[]>) {
          state.own.set('own');
          emit([at - NOW, state.before.get(), state.own.get()]);
          state.alarm.set(at + 5000);
        },
      });
      return { input, seen };
    });

  it('the end of the input fires timers, expires nothing, and drops the timers that they set', async () => {
    const simulation = simulate(ending('event'), { now: NOW });
    simulation.ports.input.push({ key: 'a', at: NOW });
    simulation.ports.input.watermark(NOW);
    await simulation.finish();
    expect(simulation.ports.seen.take()).toEqual([[5000, 'before', 'own']]);
    expect(simulation.stateSize().timers).toBe(0);
  });

  it('a scripted watermark expires state, and fires the timers that timers set', async () => {
    const simulation = simulate(ending('event'), { now: NOW });
    simulation.ports.input.push({ key: 'a', at: NOW });
    simulation.ports.input.watermark(NOW + 10_000);
    await simulation.advanceTo(NOW);
    expect(simulation.ports.seen.take()).toEqual([
      [5000, undefined, 'own'],
      [10_000, undefined, 'own'],
    ]);
  });

  it.each([1, 2, 3])('the last watermark takes effect before the end of the input, on %d workers', async (workers) => {
    for (let seed = 1; seed <= 5; seed++) {
      const simulation = simulate(ending('event'), { now: NOW, workers, seed });
      simulation.ports.input.push({ key: 'a', at: NOW });
      simulation.ports.input.watermark(NOW + 10_000);
      await simulation.finish();
      expect(simulation.ports.seen.take().map(([at, before]) => [at, before])).toEqual([
        [5000, undefined],
        [10_000, undefined],
        [15_000, undefined],
      ]);
    }
  });

  it('the last watermark reaches a later step before the end', async () => {
    const chained = inline((flow) => {
      const input = flow.from('in', scripted<{ key: number; at: number }>(), { time: 'at' });
      const passed = input.keyBy('key').process('pass', {
        onRecord: (record, _context, emit: Emit<typeof record>) => void emit(record),
      });
      const fired = passed.keyBy('key').process('repeat', {
        state: { alarm: timer() },
        onRecord({ at }, { state }) {
          if (at === 0) state.alarm.set(5000);
        },
        onTimer({ at }, { state }, emit: Emit<number>) {
          emit(at);
          state.alarm.set(at + 5000);
        },
      });
      return { input, fired };
    });
    for (let seed = 1; seed <= 24; seed++) {
      const simulation = simulate(chained, { now: NOW, workers: 1 + (seed % 3), seed });
      simulation.ports.input.push({ key: 1, at: 0 }, { key: 2, at: 10_001 });
      await simulation.finish();
      expect(simulation.ports.fired.take()).toEqual([5000, 10_000, 15_000]);
    }
  });

  it("with order: 'event', a timer at the end does not see what an earlier record saw expired", async () => {
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<{ key: number; at: number }>(), { time: 'at', disorder: '1m' });
        const seen = input.keyBy('key').process('step', {
          order: 'event',
          state: { note: valueState<string>({ ttl: '1s' }), alarm: timer() },
          onRecord({ at }, { state }, emit: Emit<boolean>) {
            if (at === 0) state.note.set('note');
            state.alarm.set(9001);
            emit(state.note.get() !== undefined);
          },
          onTimer: (_timer, { state }, emit) => void emit(state.note.get() !== undefined),
        });
        return { input, seen };
      }),
      { now: NOW },
    );
    simulation.ports.input.push({ key: 1, at: 0 }, { key: 1, at: 9000 });
    await simulation.finish();
    expect(simulation.ports.seen.take()).toEqual([true, false, false]);
  });

  it('what fires at the end does not depend on which split ends first', async () => {
    const outcomes = new Set<string>();
    for (let seed = 1; seed <= 12; seed++) {
      const simulation = simulate(ending('event'), { now: NOW, workers: 1 + (seed % 3), seed });
      const [slow, fast] = ['slow', 'fast'].map((name) => simulation.ports.input.split(name));
      slow!.push({ key: 'a', at: NOW });
      slow!.watermark(NOW);
      fast!.watermark(NOW + 10_000);
      await simulation.advanceTo(NOW);
      await simulation.finish();
      outcomes.add(JSON.stringify(simulation.ports.seen.take()));
    }
    expect([...outcomes]).toHaveLength(1);
  });

  it.each(['event', 'wall'] as const)(
    'a timer on the %s clock reads its own write before any watermark',
    async (clock) => {
      const simulation = simulate(ending(clock), { now: NOW });
      simulation.ports.input.push({ key: 'a', at: NOW });
      await simulation.advanceTo(NOW + 5000);
      await simulation.finish();
      expect(simulation.ports.seen.take()).toEqual([[5000, 'before', 'own']]);
    },
  );
});

it('iterating a map gives only the entries that it had at the start and still has', async () => {
  const simulation = simulate(
    inline((flow) => {
      const input = flow.from('in', scripted<{ key: string; removed: string[] }>());
      const seen = input.keyBy('key').process('step', {
        state: { map: mapState<string, number>() },
        onRecord({ key, removed }, { state: { map } }, emit: Emit<string>) {
          for (const name of 'abcd') map.set(name, 0);
          let names = '';
          for (const [name] of map) {
            names += name;
            if (name !== 'a') continue;
            for (const gone of removed) map.delete(gone);
            for (const added of 'xyz') map.set(added, 0);
          }
          emit(`${key}: ${names}, then ${[...map].map(([name]) => name).join('')}`);
        },
      });
      return { input, seen };
    }),
    { now: NOW, workers: 1 },
  );
  simulation.ports.input.push({ key: 'some', removed: [...'abc'] }, { key: 'all', removed: [...'abcd'] });
  await simulation.finish();
  expect(simulation.ports.seen.take()).toEqual(['some: ad, then dxyz', 'all: a, then xyz']);
});
