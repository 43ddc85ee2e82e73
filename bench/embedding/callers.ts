import type { Size } from './figures.js';

/** Has each caller repeat `call`, at least once, until the time is up. */
export async function keepCalling({ seconds, callers }: Size, call: () => Promise<unknown>): Promise<void> {
  const endAt = performance.now() + seconds * 1000;
  const caller = async (): Promise<void> => {
    do await call();
    while (performance.now() < endAt);
  };
  await Promise.all(Array.from({ length: callers }, caller));
}
