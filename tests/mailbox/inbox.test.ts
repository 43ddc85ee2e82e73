import { expect, it } from 'vitest';
import { Inbox } from '../../src/actors/inbox.js';
import type { Batch } from '../../src/mailbox/batch.js';

it('reads mostly the channel that holds time back, and starves none', () => {
  const endless = (watermark: number) => ({
    receive: () => ({ watermark, isIdle: false, barrier: 0, release() {} }) as Batch,
  });
  const inbox = new Inbox(
    [900, 100, 500].map((watermark, side) => ({ receiver: endless(watermark), side, drivesTime: true })),
  );
  const reads = [0, 0, 0];
  for (let n = 0; n < 240; n++) {
    const batch = inbox.take()!;
    inbox.merge(batch);
    inbox.finish(batch);
    reads[inbox.side]!++;
  }
  expect(reads[1]).toBeGreaterThan(200);
  expect(Math.min(...reads)).toBeGreaterThanOrEqual(10);
});
