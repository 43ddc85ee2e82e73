import { expect, it } from 'vitest';
import { giveBackSharedBuffer, takeSharedBuffer } from '../../src/state/memory/buffers.js';
import { Blocks } from '../../src/state/spill/blocks.js';
import { NO_STORE } from '../../src/state/stores/no-store.js';
import type { BlockWrite } from '../../src/state/stores/partition-store.js';

it('shared buffers are reused, also once spares of another size have filled the room for them', () => {
  const lend = (length: number, count: number): Int32Array[] => {
    const lent = Array.from({ length: count }, (_, i) => takeSharedBuffer(length + i * 100));
    expect(Math.min(...lent.map((buffer, i) => buffer.length - length - i * 100))).toBeGreaterThanOrEqual(0);
    for (const buffer of lent) giveBackSharedBuffer(buffer);
    return lent;
  };
  lend(2 ** 17, 80);
  expect(new Set([...lend(2 ** 19, 4), ...lend(2 ** 19, 4), ...lend(2 ** 19 - 200, 4)]).size).toBe(4);
});

it('small writes that wait for the store share one buffer, which is not lent again until the last is done', async () => {
  const writes: BlockWrite[] = [];
  const ends: (() => void)[] = [];
  const write = (each: BlockWrite) => new Promise<void>((end) => void (writes.push(each) && ends.push(end)));
  const sent: Promise<void>[] = [];
  const blocks = new Blocks(
    { ...NO_STORE, write },
    () => 1000,
    (written) => sent.push(written),
  );
  for (let id = 0; id < 150; id++) {
    blocks.add(new Int32Array(10).fill(id).fill(10, 0, 1));
    blocks.flush();
  }
  expect(new Set(writes.map(({ blocks }) => blocks.buffer)).size).toBe(2);

  for (const end of ends.slice(0, 99)) end();
  await sent[98];
  takeSharedBuffer(1000).fill(-1);
  expect([blocks.get(99)[1], blocks.get(149)[1]]).toEqual([99, 149]);
  expect(writes.map(({ blocks }) => [blocks.length, blocks[9]])).toEqual(writes.map((_, id) => [10, id]));
});
