import { describe, expect, it } from 'vitest';
import { count, session, sliding, tumbling } from '../../../src/index.js';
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
} from '../../harness/simulated.js';

/** No record is further behind than this, so no result depends on which side runs ahead. */
const BEHIND = 100;
const TIMED = { time: 'at', disorder: `${BEHIND}ms` } as const;

const renamed = ({ key, id, at }: Event) => ({ owner: key, id, at });
const ids = (left: { id: number }, right: { id: number } | undefined) => [left.id, right?.id ?? null];

function pairsOf(lefts: readonly Event[], rights: readonly Event[], isPair: (left: Event, right: Event) => boolean) {
  return lefts.flatMap((left) =>
    rights.filter((right) => left.key === right.key && isPair(left, right)).map((right) => ids(left, right)),
  );
}

function withLonely(lefts: readonly Event[], pairs: readonly (number | null)[][]) {
  const paired = new Set(pairs.map(([id]) => id));
  return [...pairs, ...lefts.filter(({ id }) => !paired.has(id)).map((left) => ids(left, undefined))];
}

const within = (from: number, to: number) => (left: Event, right: Event) =>
  right.at - left.at >= from && right.at - left.at <= to;

describe.each(SCENARIOS)(NAME, (scenario) => {
  const sides = () => {
    const dice = new Dice(scenario.seed);
    return [0, 1000].map((firstId) => events(dice, { count: 400, behind: BEHIND, firstId })) as [Event[], Event[]];
  };

  it('joins by interval and by TTL as a nested loop does', async () => {
    const [lefts, rights] = sides();
    const simulation = simulate(
      inline((flow) => {
        const left = flow.from('left', scripted<Event>(), TIMED);
        const right = flow.from('right', scripted<Event>(), TIMED);
        const [a, b] = [left.keyBy('key'), right.map(renamed).keyBy('owner')];
        const outer = a.leftJoin('outer', b, { ttl: '12ms' }, ids);
        return {
          ...{ left, right, outer },
          around: a.intervalJoin('around', b, { from: '-5ms', to: '9ms' }, ids),
          before: a.intervalJoin('before', b, { from: '-220ms', to: '-215ms' }, ids),
          itself: a.intervalJoin('itself', a, { from: '0ms', to: '6ms' }, ids),
          inner: a.join('inner', b, { ttl: '12ms' }, ids),
          counted: outer.window(tumbling('1ms')).aggregate('counted', { n: count() }),
          rejects: flow.rejects,
        };
      }),
      optionsOf(scenario),
    );
    const { ports } = simulation;
    await feed(simulation, scenario, [
      [ports.left, lefts],
      [ports.right, rights],
    ]);
    expect(bag(ports.around.take())).toEqual(bag(pairsOf(lefts, rights, within(-5, 9))));
    expect(bag(ports.before.take())).toEqual(bag(pairsOf(lefts, rights, within(-220, -215))));
    expect(bag(ports.itself.take())).toEqual(bag(pairsOf(lefts, lefts, within(0, 6))));
    const inner = pairsOf(lefts, rights, within(-11, 11));
    const outer = withLonely(lefts, inner);
    expect(bag(ports.inner.take())).toEqual(bag(inner));
    expect(bag(ports.outer.take())).toEqual(bag(outer));
    expect(ports.counted.take().reduce((total, { n }) => total + n, 0)).toBe(outer.length);
    expect(ports.rejects.take()).toEqual([]);
    expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
  });

  it('joins and groups by window as a nested loop does', async () => {
    const [lefts, rights] = sides();
    const simulation = simulate(
      inline((flow) => {
        const left = flow.from('left', scripted<Event>(), TIMED);
        const right = flow.from('right', scripted<Event>(), TIMED);
        const [a, b] = [left.keyBy('key'), right.map(renamed).keyBy('owner')];
        return {
          ...{ left, right },
          joined: a.windowJoin('joined', b, sliding('12ms', { every: '6ms' }), ids),
          itself: a.windowJoin('itself', a, tumbling('6ms'), ids),
          grouped: a.coGroup('grouped', b, session('20ms'), (first, second, { key, start }) => [
            [key, start, ascending(idsOf(first)), ascending(idsOf(second))],
          ]),
        };
      }),
      optionsOf(scenario),
    );
    const { ports } = simulation;
    // Windows that only touch merge if both are open, which depends on timing. Times that are multiples of 3 never do.
    for (const event of [...lefts, ...rights]) event.at = Math.ceil(event.at / 3) * 3 + 0;
    await feed(simulation, scenario, [
      [ports.left, lefts],
      [ports.right, rights],
    ]);
    const sharing = (size: number, offset: number) => (left: Event, right: Event) =>
      Math.floor((left.at - offset) / size) === Math.floor((right.at - offset) / size);
    expect(bag(ports.joined.take())).toEqual(bag([0, 6].flatMap((by) => pairsOf(lefts, rights, sharing(12, by)))));
    expect(bag(ports.itself.take())).toEqual(bag(pairsOf(lefts, lefts, sharing(6, 0))));
    const sessions: Event[][] = [];
    for (const records of groupBy([...lefts, ...rights], ({ key }) => key).values()) {
      for (const [i, record] of records.sort((a, b) => a.at - b.at).entries()) {
        if (i === 0 || record.at - records[i - 1]!.at > 20) sessions.push([]);
        sessions.at(-1)!.push(record);
      }
    }
    const groups = sessions.map((records) => {
      const all = ascending(idsOf(records));
      return [records[0]!.key, records[0]!.at, all.filter((id) => id < 1000), all.filter((id) => id >= 1000)];
    });
    expect(bag(ports.grouped.take())).toEqual(bag(groups));
    expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
  });

  it('joins by the wall clock, and gives a lonely record once it has expired', async () => {
    const dice = new Dice(scenario.seed);
    const simulation = simulate(
      inline((flow) => {
        const left = flow.from('left', scripted<Event>());
        const right = flow.from('right', scripted<Event>());
        const [a, b] = [left.keyBy('key'), right.map(renamed).keyBy('owner')];
        const options = { ttl: '1s', clock: 'wall' } as const;
        return { left, right, inner: a.join('inner', b, options, ids), outer: a.leftJoin('outer', b, options, ids) };
      }),
      optionsOf(scenario),
    );
    const { ports } = simulation;
    const lefts: Event[] = [];
    const rights: Event[] = [];
    const outer = [];
    let at = 0;
    for (const stride of [1, 998, 1, 1, 500, 1000, 999, 1]) {
      for (let i = 0; i < 80; i++) {
        const event = { id: lefts.length + rights.length, key: `k${dice.below(90)}`, at, value: 0 };
        (i % 2 === 0 ? lefts : rights).push(event);
        (i % 2 === 0 ? ports.left : ports.right).push(event);
      }
      await maybeCrash(simulation, scenario, dice);
      at += stride;
      await simulation.advanceTo(NOW + at);
      outer.push(...ports.outer.take());
      const expired = lefts.filter((left) => left.at + 1000 <= at);
      expect(bag(outer)).toEqual(bag(withLonely(expired, pairsOf(lefts, rights, within(-999, 999)))));
    }
    await simulation.finish();
    const inner = pairsOf(lefts, rights, within(-999, 999));
    expect(bag(ports.inner.take())).toEqual(bag(inner));
    expect(bag([...outer, ...ports.outer.take()])).toEqual(bag(withLonely(lefts, inner)));
    expect(simulation.stateSize()).toEqual({ entries: 0, timers: 0 });
  });

  it("pairs a late record with exactly those of a busy key's that have not expired", async () => {
    const dice = new Dice(scenario.seed);
    const simulation = simulate(
      inline((flow) => {
        const source = flow.from('both', scripted<Event>(), { time: 'at', disorder: '1d' });
        const side = (parity: number) => source.filter(({ id }) => id % 2 === parity).keyBy('key');
        return { source, pairs: side(0).join('pairs', side(1), { ttl: '40ms' }, ids) };
      }),
      optionsOf(scenario),
    );
    const { source, pairs } = simulation.ports;
    let kept: Event[] = [];
    for (let id = 0, watermark = 0; watermark < 200; watermark += 1 + dice.below(6)) {
      source.watermark(watermark);
      kept = kept.filter(({ at }) => at + 39 > watermark);
      await simulation.advanceTo(NOW);
      await maybeCrash(simulation, scenario, dice);
      const expected = [];
      for (let n = 0; n < 6; n++, id++) {
        const event = {
          id,
          key: 'busy',
          at: watermark + (dice.below(12) === 0 ? -dice.below(60) : 1 + dice.below(30)),
          value: 0,
        };
        const others = kept.filter((other) => other.id % 2 !== id % 2);
        expected.push(
          ...(id % 2 === 0 ? pairsOf([event], others, within(-39, 39)) : pairsOf(others, [event], within(-39, 39))),
        );
        kept.push(event);
        source.push(event);
      }
      await simulation.advanceTo(NOW);
      expect(bag(pairs.take())).toEqual(bag(expected));
    }
  });
});
