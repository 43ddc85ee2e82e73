/** Drives connectors through their contracts, as the engine does. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { BlockRead, BlockSource, ConnectorContext, Undecodable } from '../../src/contracts/connector.js';

export function context(changes: Partial<ConnectorContext> = {}): ConnectorContext {
  return {
    step: 'step',
    run: 'run1',
    worker: 0,
    workers: 1,
    bufferBytes: 2 ** 20,
    signal: new AbortController().signal,
    ...changes,
  };
}

export function temporaryFolder(): string {
  const dir = mkdtempSync(join(tmpdir(), 'millrace-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export function fileWith(content: string | Uint8Array): string {
  const path = join(temporaryFolder(), 'input');
  writeFileSync(path, content);
  return path;
}

export function readsOf(
  source: BlockSource<unknown>,
  path: string,
  from?: unknown,
): Iterable<BlockRead<unknown, unknown>> {
  return source.read(path, from, context()) as Iterable<BlockRead<unknown, unknown>>;
}

export interface Outcome<Row> {
  records: Row[];
  /** The line of each record. */
  lines: number[];
  rejects: Undecodable[];
}

export function parseAll<Row>(source: BlockSource<Row>, reads: Iterable<BlockRead<unknown, unknown>>): Outcome<Row> {
  const outcome: Outcome<Row> = { records: [], lines: [], rejects: [] };
  for (const { block } of reads) {
    // Cloning is what crossing a thread does to a block.
    const decoded = source.parse(structuredClone(block));
    outcome.records.push(...decoded.records);
    outcome.lines.push(...decoded.records.map((_, index) => lineOf(decoded.locate!(index))));
    outcome.rejects.push(...(decoded.rejects ?? []));
  }
  return outcome;
}

export function readAll<Row>(source: BlockSource<Row>): Outcome<Row> {
  const splits = source.splits(context()) as string[];
  return parseAll(
    source,
    splits.flatMap((split) => [...readsOf(source, split)]),
  );
}

export function lineOf(position: string | undefined): number {
  return Number(position?.split(':').at(-1));
}
