import { expect, it } from 'vitest';
import { giveBackSharedBuffer, takeSharedBuffer } from '../../src/state/memory/buffers.js';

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
