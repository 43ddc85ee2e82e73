import { expect, test } from 'vitest';
import { Scheduler } from '../../src/actors/scheduler.js';
import { Doorbell } from '../../src/mailbox/doorbell.js';

/** What happens in eight steps of half a millisecond each: s for a step, f for a flush, | for a turn of the event loop. */
async function traceOf(onlyTidied: boolean): Promise<string> {
  const trace: string[] = [];
  let now = 0;
  const actors = {
    onlyTidied,
    step() {
      trace.push('s');
      now += 0.5;
      if (now === 4) scheduler.stop();
      return true;
    },
    flush: () => void trace.push('f'),
  };
  const clock = { elapsedMs: () => now, noteStep() {}, pause: async () => void trace.push('|') };
  const scheduler: Scheduler = new Scheduler(actors, new Doorbell(Doorbell.allocate(1), 0), clock, 3);
  await scheduler.run();
  return trace.join('');
}

test('busy actors run in slices, and their batches leave at the buffer timeout', async () => {
  expect(await traceOf(false)).toBe('ssss|ssssf|');
});

test('neither input nor a batch waits for more than one step of a checkpoint', async () => {
  expect(await traceOf(true)).toBe('sf|'.repeat(8));
});
