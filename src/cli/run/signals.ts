import { EXIT } from '../exit-codes.js';

/** Under `npx` or `npm start` one Ctrl-C can arrive twice: from the terminal, and forwarded by npm. */
const ECHO_MS = 300;

export type StopSignal = 'SIGINT' | 'SIGTERM';

let requested: Promise<StopSignal> | undefined;

/** Resolves at the first SIGINT or SIGTERM. A second one ends the process. */
export function stopRequested(): Promise<StopSignal> {
  requested ??= new Promise((resolve) => {
    let firstAt: number | undefined;
    for (const signal of ['SIGINT', 'SIGTERM'] as const) {
      process.on(signal, () => {
        firstAt ??= performance.now();
        if (performance.now() - firstAt > ECHO_MS) process.exit(EXIT[signal]);
        resolve(signal);
      });
    }
  });
  return requested;
}
