/** Tables that are read as of a time by a `process`, and tables in event order whose source stays quiet. */
import { describe, expect, it } from 'vitest';
import { count, type Emit, type SourceOptions, timer } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { bag, Dice, feed, inline, NAME, NOW, optionsOf, SCENARIOS, scripted } from '../../harness/simulated.js';

type Rule = { id: string; limit: number; at: number };
type Payment = { card: number; at: number };

const TIMER_MS = 25;

function checking(table: { order: 'event' | 'arrival'; ttl?: '90ms' }, source: SourceOptions<Rule>, bootstrap = false) {
  return inline((flow) => {
    const edits = flow.from('edits', scripted<Rule>(), source);
    const rules = edits.keyBy('id').latest('rules', { ...table, deleteIf: ({ limit }) => limit === 0 });
    const payments = flow.from('payments', scripted<Payment>(), { time: 'at', disorder: '30ms', bootstrap });
    const seen = payments.keyBy('card').process('check', {
      order: 'event',
      broadcast: { rules },
      state: { later: timer<number>() },
      onRecord({ at }, { broadcast, state }, emit: Emit<unknown[]>) {
        state.later.set(at + TIMER_MS, at);
        emit([at, ...broadcast.rules.rows.map(({ limit }) => limit)]);
      },
      onTimer: ({ at }, { broadcast }, emit) => emit([at, broadcast.rules.get('r0')?.limit ?? 0]),
    });
    return { edits, payments, seen, rejects: flow.rejects };
  });
}

function limitsAt(edits: readonly Rule[], time: number, ttlMs: number): Map<string, number> {
  const latest = new Map(edits.filter(({ at }) => at <= time).map((edit) => [edit.id, edit]));
  const live = [...latest.values()].filter(({ limit, at }) => limit > 0 && at + ttlMs > time);
  return new Map(live.sort((a, b) => a.id.localeCompare(b.id)).map(({ id, limit }) => [id, limit]));
}

describe.each([...SCENARIOS, { ...SCENARIOS[1]!, seed: 5, chaos: true }, { ...SCENARIOS[3]!, seed: 6, chaos: true }])(
  NAME,
  (scenario) => {
    it.each([
      [{ order: 'event' }, 'ahead'],
      [{ order: 'event' }, 'behind'],
      [{ order: 'arrival' }, 'ahead'],
      [{ order: 'event', ttl: '90ms' }, 'ahead'],
      [{ order: 'arrival', ttl: '90ms' }, 'behind'],
    ] as const)(
      'a process in event order sees a table of %j, which runs %s, as of each record and timer',
      async (table, pace) => {
        const dice = new Dice(scenario.seed);
        const edits = Array.from({ length: 100 }, (_, i) => ({
          id: `r${dice.below(5)}`,
          limit: dice.below(6) === 0 ? 0 : i + 1,
          at: i * (pace === 'ahead' ? 20 : 6),
        }));
        const payments = Array.from({ length: 250 }, (_, i) => ({ card: i, at: i * 4 - dice.below(20) }));
        const options = { ...optionsOf(scenario), chaos: 'chaos' in scenario };
        const simulation = simulate(checking(table, { time: 'at' }), options);
        const { ports } = simulation;
        await feed<Rule | Payment>(simulation, scenario, [
          [ports.edits, edits],
          [ports.payments, payments],
        ]);
        const ttlMs = 'ttl' in table ? 90 : Infinity;
        const expected = payments.flatMap(({ at }) => [
          [at, ...limitsAt(edits, at, ttlMs).values()],
          [at + TIMER_MS, limitsAt(edits, at + TIMER_MS, ttlMs).get('r0') ?? 0],
        ]);
        expect(bag(ports.seen.take())).toEqual(bag(expected));
      },
    );
  },
);

it('the table forgets the changes that a checkpointed process has passed', async () => {
  const simulation = simulate(checking({ order: 'event' }, { time: 'at' }), { now: NOW });
  const { edits, payments } = simulation.ports;
  edits.push(...Array.from({ length: 1000 }, (_, at) => ({ id: 'r0', limit: at + 1, at })));
  edits.watermark(2000);
  await simulation.advanceTo(NOW);
  expect(simulation.stateSize().entries).toBeGreaterThan(10);
  payments.watermark(2000);
  await simulation.advanceTo(NOW);
  await simulation.advanceTo(NOW);
  expect(simulation.stateSize().entries).toBe(1);
});

it('a process does not wait for a quiet bootstrap table, and sees it as of each record all the same', async () => {
  const simulation = simulate(checking({ order: 'event' }, { time: 'at', bootstrap: true }), { now: NOW });
  const { edits, payments, seen } = simulation.ports;
  edits.push({ id: 'r0', limit: 100, at: 0 }, { id: 'r0', limit: 900, at: 1000 });
  await simulation.advanceTo(NOW);
  await simulation.crash({ workers: 3 });
  payments.push({ card: 1, at: 500 }, { card: 2, at: 1500 });
  payments.watermark(1510);
  await simulation.advanceTo(NOW);
  expect(bag(seen.take())).toEqual(
    bag([
      [500, 100],
      [525, 100],
      [1500, 900],
    ]),
  );
});

function following(source: SourceOptions<Rule>) {
  return inline((flow) => {
    const edits = flow.from('edits', scripted<Rule>(), { ...source, time: 'at', bootstrap: true });
    const rules = edits.keyBy('id').latest('rules', { order: 'event', ttl: '1d' });
    const limits = rules.groupBy('limit').aggregate('limits', { rules: count() });
    const asks = flow.from('asks', scripted<{ id: string }>());
    const seen = asks.process('seen', {
      broadcast: { rules, limits },
      onRecord: ({ id }, { broadcast }, emit: Emit<unknown[]>) =>
        emit([broadcast.rules.get(id)?.limit, broadcast.limits.rows.map(({ limit }) => limit)]),
    });
    return { edits, asks, seen, rules, rejects: flow.rejects };
  });
}

describe.each([1, 2, 3])('a bootstrap table in event order, with seed %i,', (seed) => {
  it.each(['0ms', '1m', 'any'] as const)(
    'has its last edit before the first record, with a disorder of %s',
    async (disorder) => {
      const simulation = simulate(following({ disorder }), { now: NOW, seed });
      const { edits, asks, seen } = simulation.ports;
      const sorted = [
        { id: 'r', limit: 100, at: NOW - 2000 },
        { id: 'r', limit: 900, at: NOW - 1000 },
      ];
      edits.push(...(disorder === '0ms' ? sorted : sorted.toReversed()));
      asks.push({ id: 'r' });
      await simulation.advanceTo(NOW);
      expect(seen.take()).toEqual([[900, [900]]]);
    },
  );

  it('applies each later edit by itself, also of the same time, and expires nothing by the clock', async () => {
    const simulation = simulate(following({}), { now: NOW, seed });
    const { edits, rules, rejects } = simulation.ports;
    for (const [limit, at] of [
      [1, 0],
      [2, 50],
      [3, 50],
    ] as const) {
      edits.push({ id: 'r', limit, at });
      await simulation.advanceTo(NOW);
      expect(rules.get({ id: 'r' })?.limit).toBe(limit);
    }
    expect(rejects.take()).toEqual([]);
  });

  it('lets an edit wait for its disorder, loses none of another key, and lets no older one win', async () => {
    const simulation = simulate(following({ disorder: '1m' }), { now: NOW, seed });
    const { edits, rules, rejects } = simulation.ports;
    await simulation.advanceTo(NOW);
    edits.push({ id: 'r', limit: 2, at: NOW }, { id: 'r', limit: 1, at: NOW - 1000 });
    await simulation.advanceTo(NOW + 58_000);
    expect(rules.get({ id: 'r' })).toBeUndefined();
    await simulation.advanceTo(NOW + 60_000);
    expect(rules.get({ id: 'r' })?.limit).toBe(2);

    await simulation.crash({ workers: 3 });
    edits.push({ id: 'other', limit: 7, at: NOW - 500 }, { id: 'r', limit: 8, at: NOW - 500 });
    await simulation.advanceTo(NOW + 60_000);
    expect([rules.get({ id: 'r' })?.limit, rules.get({ id: 'other' })?.limit]).toEqual([2, 7]);
    expect(rejects.take()).toMatchObject([{ reason: 'late', record: { limit: 8 } }]);
  });
});

it.each(['lookup', 'broadcast'])('a table in event order that goes idle shows its last edit to a %s', async (kind) => {
  const job = inline((flow) => {
    const edits = flow.from('edits', scripted<Rule>(), { time: 'at', idle: '1s' });
    const rules = edits.keyBy('id').latest('rules', { order: 'event' });
    const asks = flow.from('asks', scripted<{ id: string; at: number }>(), { time: 'at' });
    const seen =
      kind === 'lookup'
        ? asks.keyBy('id').lookup('seen', rules, (_, [rule]) => rule?.limit, { order: 'event' })
        : asks.keyBy('id').process('seen', {
            order: 'event',
            broadcast: { rules },
            onRecord: ({ id }, { broadcast }, emit: Emit<number | undefined>) => emit(broadcast.rules.get(id)?.limit),
          });
    return { edits, asks, seen };
  });
  const simulation = simulate(job, { now: NOW });
  const { edits, asks, seen } = simulation.ports;
  edits.push({ id: 'r', limit: 100, at: 0 }, { id: 'r', limit: 900, at: 1000 });
  asks.push({ id: 'r', at: 500 }, { id: 'r', at: 1500 });
  asks.watermark(2000);
  await simulation.advanceTo(NOW + 5000);
  expect(seen.take()).toEqual([100, 900]);
});

it('a stream that is itself a bootstrap waits for a bootstrap table only until both have been read', async () => {
  const simulation = simulate(checking({ order: 'event' }, { time: 'at', bootstrap: true }, true), { now: NOW });
  const { edits, payments, seen } = simulation.ports;
  payments.push({ card: 1, at: 500 }, { card: 2, at: 1500 });
  payments.watermark(1510);
  edits.push({ id: 'r0', limit: 100, at: 0 }, { id: 'r0', limit: 900, at: 1000 });
  await simulation.advanceTo(NOW);
  expect(bag(seen.take())).toEqual(
    bag([
      [500, 100],
      [525, 100],
      [1500, 900],
    ]),
  );
});

it('a patch that comes after a newer one was applied early still gives the fields that that had not', async () => {
  type Part = { id: string; at: number; name?: string; email?: string; city?: string };
  const job = inline((flow) => {
    const parts = flow.from('parts', scripted<Part>(), { time: 'at', disorder: '5s', bootstrap: true });
    return { parts, users: parts.keyBy('id').patch('users', { order: 'event' }), rejects: flow.rejects };
  });
  const simulation = simulate(job, { now: NOW });
  const { parts, users, rejects } = simulation.ports;
  parts.push({ id: 'u', at: NOW - 900, city: 'old' }, { id: 'u', at: NOW, name: 'new' });
  await simulation.advanceTo(NOW);
  await simulation.crash();
  parts.push({ id: 'u', at: NOW - 500, name: 'old', email: 'only', city: 'new' });
  await simulation.advanceTo(NOW + 5000);
  expect(users.get({ id: 'u' })).toEqual({ id: 'u', at: NOW, name: 'new', email: 'only', city: 'new' });
  expect(rejects.take()).toEqual([]);
});
