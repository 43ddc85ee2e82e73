import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Extent } from '../../src/state/spill/extent.js';
import { IndexArena } from '../../src/state/spill/index-arena.js';

it('indexes last through the moves of others, in at most twice their own memory', () => {
  const change = fc.record({ number: fc.nat(19), length: fc.nat(40), puts: fc.boolean() });
  const property = fc.property(fc.array(change, { minLength: 200, maxLength: 400 }), (changes) => {
    const arena = new IndexArena();
    const extents = Array.from({ length: 20 }, () => new Extent(0, 0, 0, 0, 0, 0, 0, 0, 0));
    const model = extents.map((): number[] => []);
    for (const [n, { number, length, puts }] of changes.entries()) {
      const isPut = puts && length > 0;
      model[number] = isPut ? Array.from({ length }, (_, i) => n * 100 + i) : model[number]!.slice(0, length >> 2);
      arena.cut(extents[number]!, isPut ? 0 : model[number].length);
      if (isPut) arena.put(extents[number]!, Int32Array.from(model[number]));
      // The set's order is not that of the indexes.
      if (arena.extents.delete(extents[n % 20]!)) arena.extents.add(extents[n % 20]!);
      expect(arena.sizeBytes).toBeLessThanOrEqual(model.flat().length * 8);
    }
    expect(extents.map(({ index }) => [...index])).toEqual(model);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
