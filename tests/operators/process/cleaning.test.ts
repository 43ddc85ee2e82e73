import { describe, expect, it } from 'vitest';
import { type Emit, listState, mapState, valueState } from '../../../src/index.js';
import { simulate } from '../../../src/testing/index.js';
import { Dice, inline, NAME, NOW, optionsOf, SCENARIOS, scripted } from '../../harness/simulated.js';

type Edit = { key: number; at: number; does: 'set' | 'delete' | 'clear' | 'read' | 'churn'; name: number };
const TTL_MS = 3000;

const editsOf = (dice: Dice): Edit[] =>
  Array.from({ length: 6000 }, (_, i) => {
    const roll = dice.below(400);
    const does = roll < 330 ? 'set' : roll < 385 ? 'delete' : roll < 394 ? 'read' : roll < 398 ? 'churn' : 'clear';
    return { key: dice.below(3), at: NOW + i * 2, does, name: dice.below(400) };
  });

/** `churn` removes and sets again the entry after each one that it is shown. */
function apply(
  map: Pick<Map<number, number>, 'set' | 'delete' | 'clear' | 'has'>,
  entries: () => Iterable<[number, number]>,
  edit: Edit,
) {
  if (edit.does === 'set') map.set(edit.name, edit.at);
  if (edit.does === 'delete') map.delete(edit.name);
  if (edit.does === 'clear') map.clear();
  const shown: number[] = [];
  for (const [name] of edit.does === 'read' || edit.does === 'churn' ? entries() : []) {
    shown.push(name);
    if (edit.does === 'read') continue;
    map.delete(name + 1);
    map.set(name + 1, edit.at);
  }
  return `${edit.at} ${map.has(edit.name)} ${shown}`;
}

function modelOf(edits: Edit[], ttlMs: number) {
  const maps = [0, 1, 2].map(() => new Map<number, { at: number }>());
  const lines = edits.map((edit) => {
    for (const each of maps) for (const [name, { at }] of each) if (at + ttlMs <= edit.at) each.delete(name);
    const map = maps[edit.key]!;
    const set = (name: number, at: number) => map.set(name, Object.assign(map.get(name) ?? {}, { at }));
    function* entries(): Generator<[number, number]> {
      for (const [name, entry] of [...map]) if (map.get(name) === entry) yield [name, entry.at];
    }
    return apply(
      { set: set as never, delete: (name) => map.delete(name), clear: () => map.clear(), has: (name) => map.has(name) },
      entries,
      edit,
    );
  });
  return { lines, entries: maps.reduce((sum, { size }) => sum + size, 0) };
}

describe.each(SCENARIOS)(NAME, (scenario) => {
  it.each([Infinity, TTL_MS])(
    'large maps with a TTL of %d equal a Map, while what is gone is cleaned',
    async (ttlMs) => {
      const job = inline((flow) => {
        const edits = flow.from('edits', scripted<Edit>(), { time: 'at' });
        const lines = edits.keyBy('key').process('maps', {
          state: { map: mapState<number, number>(ttlMs < Infinity ? { ttl: `${ttlMs}ms` } : {}) },
          onRecord: (edit, { state: { map } }, emit: Emit<string>) => emit(apply(map as never, () => map, edit)),
        });
        return { edits, lines };
      });
      const edits = editsOf(new Dice(scenario.seed));
      const simulation = simulate(job, optionsOf(scenario));
      for (let at = 0; at < edits.length; at += 1500) {
        simulation.ports.edits.push(...edits.slice(at, at + 1500));
        await simulation.advanceTo(NOW);
        if (scenario.crashes) await simulation.crash({ workers: 1 + ((at % 7) % 3) });
      }
      simulation.ports.edits.watermark(edits.at(-1)!.at);
      await simulation.advanceTo(NOW);
      const { lines, entries } = modelOf(edits, ttlMs);
      expect(simulation.ports.lines.take().sort()).toEqual(lines.sort());
      expect(simulation.stateSize().entries).toBe(entries);
    },
  );
});

it('counts no state that has expired, though its cleaning is not yet due', async () => {
  const job = inline((flow) => {
    const keys = flow.from('keys', scripted<{ key: number; at: number }>(), { time: 'at' });
    const ttl = '10s';
    const done = keys.keyBy('key').process('states', {
      state: {
        value: valueState<number>({ ttl }),
        list: listState<number>({ ttl }),
        map: mapState<number, number>({ ttl }),
      },
      onRecord(_, { state }, emit: Emit<number>) {
        state.value.set(1);
        state.list.push(1);
        state.map.set(1, 1);
        emit(1);
      },
    });
    return { keys, done };
  });
  const simulation = simulate(job, { now: NOW, workers: 1 });
  simulation.ports.keys.push(...Array.from({ length: 3000 }, (_, key) => ({ key, at: NOW + key })));
  for (const expired of [1, 2, 100, 3000]) {
    simulation.ports.keys.watermark(NOW + 10_000 + expired - 1);
    await simulation.advanceTo(NOW);
    expect(simulation.stateSize().entries).toBe((3000 - expired) * 3);
  }
});
