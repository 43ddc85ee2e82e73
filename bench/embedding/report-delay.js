// Preloaded into a server. The first message from its parent starts measuring the event loop, and the second ends it.
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  process.once('message', (resolution) => {
    const delay = monitorEventLoopDelay({ resolution });
    delay.enable();
    process.once('message', () => process.send({ p99Ns: delay.percentile(99), maxNs: delay.max }));
  });
}
