import { expect, test } from 'vitest';
import { encodeFrame, FrameReader } from '../../src/flink/slot/pipe.js';
import { Random } from '../../src/testing/random.js';

test.each([5, 1000, 70_000])('frames come out whole and aligned from reads of up to %i bytes', (mostBytes) => {
  const random = new Random(mostBytes);
  const sizes = [0, 1, 8, 13, 4000, mostBytes > 5 ? 3_000_001 : 9, 0, 77];
  const frames = sizes.map((size, i) => ({ kind: i - 3, first: i, second: -i - 1, body: String(i).repeat(size) }));
  const stream = Buffer.concat(frames.map((frame) => encodeFrame({ ...frame, body: Buffer.from(frame.body) })));
  const received: unknown[] = [];
  const reader = new FrameReader((frame) => {
    expect(frame.body.byteOffset % 8).toBe(0);
    received.push({ ...frame, body: Buffer.from(frame.body).toString() });
  });
  for (let at = 0; at < stream.length; ) {
    const count = stream.copy(reader.room(), 0, at, Math.min(at + 1 + random.below(mostBytes), stream.length));
    expect(count).toBeGreaterThan(0);
    reader.noteRead(count);
    at += count;
  }
  expect(received).toEqual(frames);
});
