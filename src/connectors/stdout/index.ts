import { promisify } from 'node:util';
import { unlessAborted } from '../../base/async/abort.js';
import { checkNoMore } from '../../base/check.js';
import type { Sink } from '../../contracts/connector.js';
import { jsonLines } from '../../formats/json/lines.js';

/** Prints one line of JSON for each record. After a restart, lines since the last checkpoint are printed again. */
export function stdout(): Sink<unknown>;
export function stdout(...extra: unknown[]): Sink<unknown> {
  checkNoMore('stdout', extra, 'It prints JSON Lines. Shape the records with map, or write CSV with files().');
  return {
    guarantee: 'at-least-once',
    open: ({ signal }) => ({
      write: (records) => (records.length === 0 ? undefined : print(jsonLines(records), signal)),
    }),
  };
}

/** A worker hands each chunk whole to the main thread, so the lines of two workers never mix. */
async function print(text: string, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  await unlessAborted(promisify<string>(process.stdout.write).call(process.stdout, text), signal);
}
