/** Maps and lists change their layout as they grow and shrink. A JavaScript `Map` and array are the model. */
import { type Emit, job, listState, mapState } from 'millrace';
import { simulate } from 'millrace/testing';
import { expect, test } from 'vitest';
import { Random } from '../../../src/testing/random.js';

type Edit = { key: number; at: number; kind: string; name: number | string; value: { n: number; text: string } };
type Collections = {
  map: Pick<Map<Edit['name'], Edit['value']>, 'get' | 'clear'> & Iterable<[Edit['name'], Edit['value']]>;
  set(name: Edit['name'], value: Edit['value']): void;
  delete(name: Edit['name']): void;
  push(value: Edit['value']): void;
  items(): Iterable<Edit['value']>;
  clearList(): void;
};

/** Key 0 stays small, and the others pass the limit on a row's entries or on its bytes. */
function editsOf(seed: number): Edit[] {
  const random = new Random(seed);
  return Array.from({ length: 1500 }, (_, at) => {
    const key = random.below(3);
    const roll = random.below(200);
    const kind = roll === 0 ? 'clear' : roll < 10 ? 'walk' : roll < 40 ? 'delete' : roll < 60 ? 'get' : 'set';
    const name = random.below(key === 0 ? 6 : 90);
    const text = 'x'.repeat(key === 2 && random.below(40) === 0 ? 700 : random.below(30));
    return { key, at, kind, name: name % 2 === 0 ? name : `name ${name}`, value: { n: at, text } };
  });
}

function apply({ kind, name, value, at }: Edit, held: Collections): unknown {
  if (kind === 'get') return held.map.get(name);
  if (kind === 'set') {
    held.set(name, value);
    held.push(value);
  } else if (kind === 'delete') {
    held.delete(name);
  } else if (kind === 'clear') {
    held.map.clear();
    held.clearList();
  } else {
    const seen = [];
    for (const [each, { n }] of held.map) {
      seen.push([each, n]);
      if ((n + at) % 5 === 0) held.delete(each);
    }
    return [seen, Array.from(held.items(), ({ n }) => n)];
  }
  return undefined;
}

function modelled(edits: Edit[]): unknown[] {
  const models = [0, 1, 2].map((): Collections => {
    const map = new Map();
    const list: Edit['value'][] = [];
    return {
      map,
      set: (name, value) => map.set(name, value),
      delete: (name) => map.delete(name),
      push: (value) => list.push(value),
      items: () => list,
      clearList: () => list.splice(0),
    };
  });
  return edits.map((edit) => apply(edit, models[edit.key]!));
}

const editing = job(import.meta.url, (flow) => {
  const edits = flow.input<Edit>('edits', { time: 'at' });
  const results = edits.keyBy('key').process('edit', {
    state: { map: mapState<Edit['name'], Edit['value']>(), list: listState<Edit['value']>() },
    onRecord(edit, { state: { map, list } }, emit: Emit<{ at: number; result: unknown }>) {
      const result = apply(edit, {
        map,
        set: (name, value) => map.set(name, value),
        delete: (name) => map.delete(name),
        push: (value) => list.push(value),
        items: () => list.items,
        clearList: () => list.clear(),
      });
      emit({ at: edit.at, result });
    },
  });
  return { edits, results };
});

test.each([{ seed: 1 }, { seed: 2, chaos: true, workers: 2 }, { seed: 3, chaos: true, memory: '0.02MB' as const }])(
  'random edits give what the model gives, with %j',
  async (options) => {
    const edits = editsOf(options.seed);
    const simulation = simulate(editing, { now: 0, ...options });
    simulation.ports.edits.push(...edits);
    await simulation.finish();
    const results = simulation.ports.results.take().sort((a, b) => a.at - b.at);
    expect(results.map(({ result }) => result)).toEqual(modelled(edits));
  },
);
