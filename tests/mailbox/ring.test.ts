import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Ring } from '../../src/mailbox/ring.js';

const CAPACITY = 64;

/** The positions are the first words of the header's first two cache lines. */
function ringAt(position: number): SharedArrayBuffer {
  const memory = Ring.allocate(CAPACITY);
  const header = new Int32Array(memory);
  header[0] = header[16] = position;
  return memory;
}

it.each([0, 2 ** 31 - 100, 2 ** 32 - 100])('is a bounded queue of bytes, from position %i', (position) => {
  const moves = fc.array(fc.tuple(fc.uint8Array({ maxLength: 100, size: 'max' }), fc.nat(100)), { minLength: 20 });
  const property = fc.property(moves, (pairs) => {
    const memory = ringAt(position);
    const [writer, reader] = [new Ring(memory), new Ring(memory)];
    const queue: number[] = [];
    for (const [bytes, wanted] of pairs) {
      const fits = Math.min(bytes.length, CAPACITY - queue.length);
      expect(writer.write(bytes)).toBe(fits);
      queue.push(...bytes.subarray(0, fits));
      expect([reader.readableBytes, reader.writerWaits]).toEqual([queue.length, fits < bytes.length]);
      const target = new Uint8Array(3 + wanted);
      const count = reader.read(target, 3, wanted);
      expect([...target.subarray(3, 3 + count)]).toEqual(queue.splice(0, wanted));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
