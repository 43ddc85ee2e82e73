import { expect, test } from 'vitest';
import { Listing } from '../../src/actors/source/listing.js';

test('the wait for a promised listing is not silence, however long it is', async () => {
  let now = 0;
  let answer!: (names: string[]) => void;
  const names = new Promise<string[]>((resolve) => {
    answer = resolve;
  });
  const context = { clock: { now: () => now, wakeAt() {} }, tasks: { after: (promise, next) => promise.then(next) } };
  const found: string[] = [];
  const listing = new Listing({ source: { splits: () => names } } as never, [], context as never, (name) =>
    found.push(name),
  );
  for (; now < 60_000; now += 1000) listing.step();
  expect(listing.isSettled).toBe(false);
  answer(['a', 'b']);
  await names;
  listing.step();
  expect([found, listing.isEnded]).toEqual([['a', 'b'], true]);
});
