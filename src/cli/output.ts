/** The end of the process's output: writing all of it, and giving up when nobody can receive it. */
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { EXIT } from './exit-codes.js';

/** Exits without a last checkpoint, which would count the lines that were lost as delivered. */
export function exitWhenOutputBreaks(): void {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    const hasReaderLeft = error.code === 'EPIPE' || error.code === 'ECONNRESET';
    if (hasReaderLeft) process.exit(EXIT.success);
    process.stderr.write(`error: Results cannot be written to standard output (${error.message}).\n`);
    process.exit(EXIT.failure);
  });
  // A job need not fail because nobody is watching it.
  process.stderr.on('error', () => {});
}

/** Resolves once standard output has room for more. */
export async function writeOut(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

/** Workers' output waits in buffers of its own and moves on when `stream` drains, so one drain is not enough. */
export async function flush(stream: NodeJS.WriteStream): Promise<void> {
  await setImmediate();
  while (stream.writableLength > 0 && stream.errored === null) {
    await new Promise((resolve) => stream.write('', resolve));
    await setImmediate();
  }
}
