import { Worker } from 'node:worker_threads';

// A simulation that spins may never let a timer of its own thread run, and only a signal can stop it from outside.
const WATCH = `
  const { parentPort, workerData: limitMs } = require('node:worker_threads');
  let timer;
  parentPort.on('message', (report) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      require('node:fs').writeSync(2, report + '\\n');
      process.kill(process.pid, 'SIGKILL');
    }, limitMs);
  });
`;

/** Prints the latest report and kills the process, unless it is given another or is stopped within the limit. */
export class Watchdog {
  private readonly thread: Worker;

  constructor(limitMs: number) {
    this.thread = new Worker(WATCH, { eval: true, workerData: limitMs });
  }

  arm(report: string): void {
    this.thread.postMessage(report);
  }

  async stop(): Promise<void> {
    await this.thread.terminate();
  }
}
