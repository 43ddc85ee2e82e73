import { MessageChannel } from 'node:worker_threads';
import { afterEach, expect, test, vi } from 'vitest';
import runStorage, { type StorageTask } from '../../src/runtime/storage-thread.js';
import { connect } from '../../src/runtime/threading/control.js';

vi.mock('node:os', async (original) => ({ ...(await original<object>()), setPriority() {} }));
afterEach(() => void vi.useRealTimers());

/** Closes a storage thread's task while a call is in progress, and resolves once its service has closed. */
async function closedDuringCall(caller: 'main' | 'worker') {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const channels = { main: new MessageChannel(), worker: new MessageChannel() };
  const task = { main: channels.main.port2, workers: [channels.worker.port2] } as unknown as StorageTask;
  const state = { hasEnded: false, endCall: () => {} };
  await new Promise<void>((close) => {
    const service = {
      close,
      save() {
        channels.main.port1.close();
        return new Promise<void>((resolve) => Object.assign(state, { endCall: resolve }));
      },
    };
    void runStorage(task, service as never).then(() => Object.assign(state, { hasEnded: true }));
    void connect<typeof service>(channels[caller].port1).save();
  });
  await vi.advanceTimersByTimeAsync(100);
  return state;
}

test.each(['main', 'worker'] as const)(
  'the thread is not ended during a call from the %s thread, which may be opening a file',
  async (caller) => {
    const state = await closedDuringCall(caller);
    expect(state.hasEnded).toBe(false);
    state.endCall();
    await vi.advanceTimersByTimeAsync(0);
    expect(state.hasEnded).toBe(true);
  },
);

test('a call that never ends does not keep the thread', async () => {
  const state = await closedDuringCall('main');
  await vi.advanceTimersByTimeAsync(1000);
  expect(state.hasEnded).toBe(true);
});
