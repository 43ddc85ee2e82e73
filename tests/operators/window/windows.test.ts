import { describe, expect, it } from 'vitest';
import {
  count,
  countWindow,
  evictors,
  fold,
  max,
  mean,
  min,
  type Reject,
  session,
  sliding,
  sum,
  type Trigger,
  top,
  triggers,
  tumbling,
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
  NAME,
  NOW,
  optionsOf,
  SCENARIOS,
  scripted,
  withWatermarks,
} from '../../harness/simulated.js';

const DISORDER = 10;
const TIMED = { time: 'at', disorder: `${DISORDER}ms` } as const;

interface Shape {
  readonly size: number;
  readonly every: number;
  readonly offset: number;
}

const SHAPES: readonly Shape[] = [
  { size: 50, every: 50, offset: -7 },
  { size: 90, every: 30, offset: 0 },
  { size: 100, every: 40, offset: 13 },
  { size: 20, every: 45, offset: 3 },
];

function windowOf({ size, every, offset }: Shape) {
  return size === every
    ? tumbling(`${size}ms`, { offset: `${offset}ms` })
    : sliding(`${size}ms`, { every: `${every}ms`, offset: `${offset}ms` });
}

/** Tries every record against every window. */
function alignedModel(splits: readonly Event[][], { size, every, offset }: Shape, lateness = 0) {
  const members: (Event & { start: number })[] = [];
  const late: number[] = [];
  for (const split of splits) {
    for (const [event, watermark] of withWatermarks(split, DISORDER)) {
      const before = members.length;
      for (let start = offset - 50 * every; start <= event.at; start += every) {
        if (event.at < start + size && start + size - 1 + lateness > watermark) members.push({ ...event, start });
      }
      if (members.length === before && event.at + lateness <= watermark) late.push(event.id);
    }
  }
  const windows = (keyOf: (event: Event) => string) =>
    [...groupBy(members, (member) => `${keyOf(member)} ${member.start}`).values()].map((records) => ({
      bounds: { start: records[0]!.start, end: records[0]!.start + size, final: true },
      key: records[0]!.key,
      records,
    }));
  return { keyed: windows(({ key }) => key), unkeyed: windows(() => ''), late: ascending(late) };
}

const NUMBERS = {
  n: count(),
  total: sum<Event>('value'),
  low: min<Event>('value'),
  high: max<Event>((event) => event.value),
  average: mean<Event>('value'),
};

function numbersOf(records: readonly Event[]) {
  const values = records.map(({ value }) => value);
  const total = values.reduce((a, b) => a + b, 0);
  const n = values.length;
  return { n, total, low: Math.min(...values), high: Math.max(...values), average: total / n };
}

const IDS = fold<Event, number[], number[]>({
  init: () => [],
  add(ids, { id }) {
    ids.push(id);
    return ids;
  },
  merge: (a, b) => a.concat(b),
  result: ascending,
});

function lateAt(step: string, rejects: readonly Reject[]): number[] {
  const late = rejects.filter((reject) => reject.step === step && reject.reason === 'late');
  return ascending(late.map(({ record }) => (record as Event).id));
}

describe.each(SCENARIOS)(NAME, (scenario) => {
  it.each(SHAPES)('every path agrees with a naive loop on size $size, every $every', async (shape) => {
    const dice = new Dice(scenario.seed * 100 + shape.size);
    const splits = Array.from({ length: scenario.seed % 2 === 0 ? 3 : 1 }, (_, i) =>
      events(dice, { count: 300, behind: 200, firstId: i * 1000 }),
    );
    const window = windowOf(shape);
    const folds = { ...NUMBERS, ids: IDS, best: top<Event>(3, 'id') };
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<Event>(), TIMED);
        const keyed = input.keyBy('key');
        return {
          input,
          combined: keyed.window(window).aggregate('combined', NUMBERS),
          folded: keyed.window(window).aggregate('folded', folds),
          general: keyed.window(window, { trigger: triggers.eventTime() }).aggregate('general', folds),
          unkeyed: input.window(window).aggregate('unkeyed', NUMBERS),
          rejects: flow.rejects,
        };
      }),
      optionsOf(scenario),
    );
    const { ports } = simulation;
    await feed(
      simulation,
      scenario,
      splits.map((split, i) => [ports.input.split(`s${i}`), split]),
    );

    const model = alignedModel(splits, shape);
    const rows = model.keyed.map(({ key, bounds, records }) => ({ key, ...bounds, ...numbersOf(records) }));
    const foldedRows = rows.map((row, i) => {
      const ids = ascending(idsOf(model.keyed[i]!.records));
      return { ...row, ids, best: ids.slice(-3).reverse() };
    });
    expect(bag(ports.combined.take())).toEqual(bag(rows));
    for (const port of [ports.folded, ports.general]) {
      expect(bag(port.take().map((row) => ({ ...row, best: idsOf(row.best) })))).toEqual(bag(foldedRows));
    }
    expect(bag(ports.unkeyed.take())).toEqual(
      bag(model.unkeyed.map(({ bounds, records }) => ({ ...bounds, ...numbersOf(records) }))),
    );
    const rejects = ports.rejects.take();
    expect(model.late).not.toEqual([]);
    for (const step of ['combined', 'folded', 'general', 'unkeyed']) expect(lateAt(step, rejects)).toEqual(model.late);
    expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
  });

  it('with lateness, gives one final row a window, and none is late downstream', async () => {
    const shape = SHAPES[2]!;
    const dice = new Dice(scenario.seed);
    const splits = [0, 1000].map((firstId) => events(dice, { count: 300, behind: 250, firstId }));
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<Event>(), TIMED);
        const rows = input.keyBy('key').window(windowOf(shape), { lateness: '60ms' }).aggregate('rows', { ids: IDS });
        const seen = rows.window(tumbling('1ms')).aggregate('seen', { n: count() });
        return { input, rows, seen, rejects: flow.rejects };
      }),
      optionsOf(scenario),
    );
    const { ports } = simulation;
    await feed(
      simulation,
      scenario,
      splits.map((split, i) => [ports.input.split(`s${i}`), split]),
    );

    const model = alignedModel(splits, shape, 60);
    const rows = ports.rows.take();
    expect(bag(rows.filter((row) => row.final))).toEqual(
      bag(model.keyed.map(({ key, bounds, records }) => ({ key, ...bounds, ids: ascending(idsOf(records)) }))),
    );
    const rejects = ports.rejects.take();
    expect(lateAt('rows', rejects)).toEqual(model.late);
    expect(lateAt('seen', rejects)).toEqual([]);
    expect(ports.seen.take().reduce((total, { n }) => total + n, 0)).toBe(model.keyed.length);
  });

  it('merges the sessions of one split as a naive loop does', async () => {
    const split = events(new Dice(scenario.seed), { count: 1000, behind: 60 });
    const gapOf = (event: Event): number => 5 + (event.id % 30);
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<Event>(), TIMED);
        const sessions = input.keyBy('key').window(session(gapOf));
        return {
          input,
          rows: sessions.aggregate('rows', { ...NUMBERS, ids: IDS }),
          numeric: sessions.aggregate('numeric', NUMBERS),
          kept: sessions.process('kept', (records, { key, start }) => [[key, start, ascending(idsOf(records))]]),
          rejects: flow.rejects,
        };
      }),
      optionsOf(scenario),
    );
    const { ports } = simulation;
    await feed(simulation, scenario, [[ports.input, split]]);

    let sessions: { key: string; start: number; end: number; records: Event[] }[] = [];
    const late = [];
    for (const [event, watermark] of withWatermarks(split, DISORDER)) {
      const own = { key: event.key, start: event.at, end: event.at + gapOf(event), records: [event] };
      const parts = sessions
        .filter(({ key, start, end }) => key === own.key && end - 1 > watermark && start <= own.end && end >= own.start)
        .concat(own);
      const start = Math.min(...parts.map((part) => part.start));
      const end = Math.max(...parts.map((part) => part.end));
      const merged = { key: own.key, start, end, records: parts.flatMap((part) => part.records) };
      if (end - 1 <= watermark) late.push(event.id);
      else sessions = sessions.filter((other) => !parts.includes(other)).concat(merged);
    }
    const rows = sessions.map(({ records, ...rest }) => ({
      ...{ ...rest, final: true, ...numbersOf(records) },
      ids: ascending(idsOf(records)),
    }));
    expect(bag(ports.rows.take())).toEqual(bag(rows));
    expect(bag(ports.kept.take())).toEqual(bag(rows.map(({ key, start, ids }) => [key, start, ids])));
    expect(bag(ports.numeric.take())).toEqual(bag(rows.map(({ ids: _ids, ...row }) => row)));
    const rejects = ports.rejects.take();
    for (const step of ['rows', 'numeric', 'kept']) expect(lateAt(step, rejects)).toEqual(late);
    expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
  });

  it('runs a trigger and evictors that a user wrote', async () => {
    const split = events(new Dice(scenario.seed), { count: 1000, keys: 5, behind: 1 });
    const everyThird: Trigger<Event, number> = {
      kind: 'every third',
      onRecord(_event, window) {
        window.state = (window.state ?? 0) + 1;
        if (window.state % 3 !== 0) return undefined;
        return window.state % 150 === 0 ? 'fire-and-purge' : 'fire';
      },
    };
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<Event>(), TIMED);
        const step = (id: string, evict: { after?: boolean; keeps: (event: Event, place: never) => boolean }) =>
          input
            .keyBy('key')
            .window(tumbling('1s', { offset: '-500ms' }), { trigger: everyThird, evict: evict as never })
            .process(id, (records) => [idsOf(records)]);
        return {
          input,
          own: step('own', { after: true, keeps: (event) => event.value > -60 }),
          latest: step('latest', evictors.count(70)),
        };
      }),
      optionsOf(scenario),
    );
    await feed(simulation, scenario, [[simulation.ports.input, split]]);

    const own = [];
    const latest = [];
    for (const records of groupBy(split, ({ key }) => key).values()) {
      for (let seen = 3; seen <= records.length; seen += 3) {
        const held = records.slice(Math.floor((seen - 1) / 150) * 150, seen);
        own.push(idsOf(held.filter(({ value }, i) => value > -60 || i >= held.length - 3)));
        latest.push(idsOf(held.slice(-70)));
      }
    }
    expect(bag(simulation.ports.own.take())).toEqual(bag(own));
    expect(bag(simulation.ports.latest.take())).toEqual(bag(latest));
    expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
  });

  it('counts windows that adjoin, overlap and leave gaps', async () => {
    const split = events(new Dice(scenario.seed), { count: 800, keys: 20 });
    const shapes = [
      [4, 4],
      [150, 7],
      [2, 5],
    ] as const;
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<Event>());
        const steps = shapes.map(([size, every]) =>
          input
            .keyBy('key')
            .window(countWindow(size, { every }))
            .aggregate(`${size} by ${every}`, { ids: IDS })
            .map(({ ids, start, end }) => [size, start, end, ids]),
        );
        return { input, rows: steps.reduce((a, b) => a.union(b)) };
      }),
      optionsOf(scenario),
    );
    await feed(simulation, scenario, [[simulation.ports.input, split]]);

    const rows = [];
    for (const [size, every] of shapes) {
      for (const records of groupBy(split, ({ key }) => key).values()) {
        for (let end = every; end <= records.length; end += every) {
          const start = Math.max(end - size, 0);
          rows.push([size, start, end, idsOf(records.slice(start, end))]);
        }
      }
    }
    expect(bag(simulation.ports.rows.take())).toEqual(bag(rows));
  });

  it('fires early only after a change, and again for each record within the lateness', async () => {
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<Event>(), { time: 'at', disorder: 'any' });
        const windows = input.keyBy('key').window(tumbling('100ms'), { early: '10ms', lateness: '50ms' });
        return { input, rows: windows.aggregate('rows', { n: count() }) };
      }),
      optionsOf(scenario),
    );
    const { input, rows } = simulation.ports;
    const step = async (times: number[], watermark: number) => {
      input.push(...times.map((at) => ({ id: 0, key: 'a', at, value: 0 })));
      input.watermark(watermark);
      if (scenario.crashes) await simulation.crash();
      await simulation.advanceTo(NOW);
      return rows.take().map(({ n, final }) => (final ? `${n} final` : `${n}`));
    };
    expect(await step([1, 2], 8)).toEqual([]);
    expect(await step([], 9)).toEqual(['2']);
    expect(await step([], 45)).toEqual([]);
    expect(await step([3], 48)).toEqual([]);
    expect(await step([], 49)).toEqual(['3']);
    expect(await step([95], 99)).toEqual(['4']);
    expect(await step([5, 6], 148)).toEqual(['5', '6']);
    expect(await step([], 149)).toEqual(['6 final']);
    expect(await step([7], 200)).toEqual([]);
  });

  it('cuts windows by the wall clock, and closes the last at the end of the input', async () => {
    const simulation = simulate(
      inline((flow) => {
        const input = flow.from('in', scripted<{ key: string }>());
        const windows = input.keyBy('key').window(sliding('2s', { every: '1s' }), { clock: 'wall' });
        return { input, rows: windows.aggregate('rows', { n: count() }).map(({ end, n }) => [end - NOW, n]) };
      }),
      optionsOf(scenario),
    );
    const { input, rows } = simulation.ports;
    input.push({ key: 'a' });
    await simulation.advanceTo(NOW + 999);
    expect(rows.take()).toEqual([]);
    if (scenario.crashes) await simulation.crash({ workers: 1 });
    await simulation.advanceTo(NOW + 1000);
    expect(rows.take()).toEqual([[1000, 1]]);
    input.push({ key: 'a' });
    await simulation.finish();
    expect(rows.take()).toEqual([
      [2000, 2],
      [3000, 1],
    ]);
  });
});
