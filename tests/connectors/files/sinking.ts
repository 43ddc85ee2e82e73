/** Drives `files()` with options, as the engine does. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ConnectorContext, Sink } from '../../../src/contracts/connector.js';
import { context } from '../drive.js';

/** Takes a checkpoint after each batch, numbered from `first`, and returns what they store. */
export async function prepare<T>(
  sink: Sink<T>,
  batches: readonly (readonly NoInfer<T>[])[],
  where: Partial<ConnectorContext> = {},
  first = 1,
): Promise<unknown[]> {
  const writer = await sink.open(context(where));
  const prepared = [];
  try {
    for (const [i, records] of batches.entries()) {
      await writer.write(records);
      prepared.push(await writer.prepare!(first + i));
    }
  } finally {
    await writer.close!();
  }
  return structuredClone(prepared.filter((each) => each !== undefined));
}

export async function commit(sink: Sink<never>, prepared: readonly unknown[]): Promise<void> {
  await (sink.commitAll ?? sink.commit)!(prepared, { ...context(), isLast: false });
}

export async function publish<T>(sink: Sink<T>, ...batches: (readonly NoInfer<T>[])[]): Promise<void> {
  await commit(sink, await prepare(sink, batches));
}

/** Relative and sorted, hidden ones included. */
export function pathsIn(dir: string): string[] {
  return readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(dir.length + 1))
    .sort();
}

export function textsIn(dir: string): string[] {
  return pathsIn(dir).map((path) => readFileSync(join(dir, path), 'utf8'));
}

export const upTo = (count: number): number[] => Array.from({ length: count }, (_, n) => n);
