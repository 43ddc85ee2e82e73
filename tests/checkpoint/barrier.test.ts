import { setImmediate } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { BarrierAlignment } from '../../src/checkpoint/protocol/barrier.js';
import { Coordinator, type Participant } from '../../src/checkpoint/protocol/coordinator.js';

describe('alignment', () => {
  it('holds each channel from its barrier until the last one arrives', () => {
    const alignment = new BarrierAlignment(3, 'exactly-once');
    const held = (): number[] => [0, 1, 2].filter((channel) => alignment.isHeld(channel));
    for (const checkpoint of [4, 5]) {
      expect([alignment.arrive(2, checkpoint), held()]).toEqual([false, [2]]);
      expect([alignment.arrive(0, checkpoint), held()]).toEqual([false, [0, 2]]);
      expect([alignment.arrive(1, checkpoint), held()]).toEqual([true, []]);
    }
  });

  it('holds none in at-least-once mode, and still waits for the last', () => {
    const alignment = new BarrierAlignment(2, 'at-least-once');
    expect([alignment.arrive(0, 1), alignment.isHeld(0), alignment.arrive(1, 1)]).toEqual([false, false, true]);
  });

  it('stops the job on a repeated barrier, or on two checkpoints at once', () => {
    const single = new BarrierAlignment(1, 'exactly-once');
    expect(single.arrive(0, 1)).toBe(true);
    expect(() => single.arrive(0, 1)).toThrow(/barriers come in order/);
    const pair = new BarrierAlignment(2, 'exactly-once');
    pair.arrive(0, 1);
    expect(() => pair.arrive(1, 2)).toThrow(/barriers come in order/);
  });
});

describe('the coordinator', () => {
  const restored = { checkpoint: 6, id: 'old-6', run: 'run', isFinished: false, steps: [] };
  const parts = { plan: { steps: [], metrics: [] }, restored, attempt: 'new', discard: ['spent'] };

  function workerOf(name: string, events: string[]): Participant {
    return {
      async checkpoint({ checkpoint, isLast }) {
        events.push(`barrier ${checkpoint} ${isLast}`);
        return [{ kind: 'sink', id: 'out', prepared: [name] }];
      },
      hurry() {},
      async commit() {
        await setImmediate();
        events.push(`commit ${name}`);
      },
    };
  }

  it.each([
    ['interval', false, false],
    ['stop', true, false],
    ['finish', true, true],
  ] as const)('publishes and then waits for the commits, for the reason %s', async (reason, isLast, isFinished) => {
    const events: string[] = [];
    const publish = vi.fn(async () => {
      await setImmediate();
      events.push('published');
    });
    const workers = [workerOf('a', events), workerOf('b', events)];
    await new Coordinator({ ...parts, workers, publish }).checkpoint({ reason, settles: false });
    expect(events).toEqual([`barrier 7 ${isLast}`, `barrier 7 ${isLast}`, 'published', 'commit a', 'commit b']);
    const steps = [{ kind: 'sink', id: 'out', prepared: ['a', 'b'] }];
    expect(publish).toHaveBeenCalledWith({
      checkpoint: 7,
      id: 'new-7',
      run: 'run',
      discard: ['spent'],
      isFinished,
      steps,
    });
  });

  it('commits nothing if the manifest cannot be published', async () => {
    const worker = { ...workerOf('a', []), commit: vi.fn() };
    const error = new Error('disk full');
    const coordinator = new Coordinator({
      ...parts,
      workers: [worker],
      publish: () => Promise.reject(error),
    });
    expect(await coordinator.checkpoint({ reason: 'interval', settles: false })).toEqual({ isComplete: false, error });
    expect(worker.commit).not.toHaveBeenCalled();
  });
});
