/** Several workers of a sink, a lookup's index and the invariant of dynamic buckets, all on this thread. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { Declaration } from '../../../../src/connectors/paimon/declaration.js';
import { TABLE_LINK } from '../../../../src/contracts/internal/external-table.js';
import { KEY_GROUPS } from '../../../../src/data/stored/key.js';

export const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, i) => from + i);
export const opened = async (path: string) => (await new Declaration(path, {}).open()).table;
export const latestId = async (path: string) => (await opened(path)).snapshots.latestId();

/** What a job with several workers does with a sink. */
export async function workersOf(table, count: number, { run = 'run1', bufferBytes = 2 ** 24, checkpoint = 0 } = {}) {
  const abort = new AbortController();
  const contexts = range(0, count).map((worker) => {
    return { step: 'out', run, worker, workers: count, bufferBytes, signal: abort.signal };
  });
  const sinks = contexts.map(() => table.sink());
  const writers: { write; prepare; close }[] = [];
  for (const [i, sink] of sinks.entries()) writers.push(await sink.open(contexts[i]));
  const close = async () => {
    abort.abort();
    await Promise.all(writers.map((writer) => writer.close()));
  };
  onTestFinished(close);
  const prepare = async (records: readonly object[]) => {
    for (const [i, record] of records.entries()) {
      const place = sinks[i % count].route(record);
      if (typeof place === 'string') throw new Error(place);
      await writers[Math.floor(place * count)]!.write([record]);
    }
    checkpoint++;
    return (await Promise.all(writers.map((writer) => writer.prepare(checkpoint)))).filter(Boolean);
  };
  const commit = (prepared: unknown[]) => sinks[0].commitAll(prepared, { ...contexts[0], isLast: false });
  return { prepare, commit, close, write: async (records: readonly object[]) => commit(await prepare(records)) };
}

/** Commits as a job does that starts from a checkpoint. */
export function commitAtRestart(table, prepared: unknown[], run = 'run1'): Promise<void> {
  const context = { step: 'out', run, worker: 0, workers: 1, bufferBytes: 0, signal: new AbortController().signal };
  return table.sink().commitAll(prepared, { ...context, isLast: false });
}

/** Each hash is in one bucket's index, and every record is in that bucket. Returns the index files' sizes in hashes. */
export async function expectSoundIndex(handle): Promise<number[]> {
  const { table } = await handle[TABLE_LINK].declaration.open();
  const { index, files } = await table.latest();
  const buckets = new Map<string, number>();
  for (const entry of index) {
    const bytes = readFileSync(join(table.location, table.indexPathOf(entry)));
    expect([entry._FILE_SIZE, 4 * entry._ROW_COUNT]).toEqual([bytes.length, bytes.length]);
    for (let at = 0; at < bytes.length; at += 4)
      buckets.set(`${entry._PARTITION.toString('hex')} ${bytes.readInt32BE(at)}`, entry._BUCKET);
  }
  const sizes = index.map(({ _ROW_COUNT }) => _ROW_COUNT);
  expect(buckets.size, 'different hashes').toBe(sizes.reduce((sum, size) => sum + size, 0));
  for (const file of files) {
    for await (const tuples of table.tuplesOf(file)) {
      const found = tuples.map((tuple) => buckets.get(`${file._PARTITION.toString('hex')} ${table.hashOf(tuple)}`));
      expect(new Set(found)).toEqual(new Set([file._BUCKET]));
    }
  }
  return sizes;
}

/** A lookup on two workers. The result catches up, and calls `between` after each update, as a job may look then. */
export async function lookupOn(table, fields: string[]) {
  const halves = await Promise.all(
    [0, 1].map(async (half) => {
      const lookup = table[TABLE_LINK].lookupBy(fields);
      await lookup.open({ signal: new AbortController().signal });
      const groups = new Set(range((half * KEY_GROUPS) / 2, ((half + 1) * KEY_GROUPS) / 2));
      return { lookup, groups, entries: new Map(), position: undefined };
    }),
  );
  const find = (record: object): object[] => {
    const key: unknown[] = [];
    expect(halves[0]!.lookup.readKey(record, key)).toBeUndefined();
    const { lookup, entries } = halves.find(({ groups }) => groups.has(halves[0]!.lookup.keyGroup()))!;
    const matches = [...entries.values()].filter((held) => key.every((value, i) => held.key[i] === value));
    return matches.flatMap(({ entry }) => lookup.rowOf(entry) ?? []);
  };
  const catchUp = async (between = () => {}) => {
    for (const half of halves) {
      const { lookup, groups, entries } = half;
      for await (const update of lookup.updatesSince(half.position, groups)) {
        if (update.kind === 'position') half.position = update.position;
        for (const [name, { entry, stamp }] of update.kind === 'sweep' ? entries : [])
          if (stamp !== update.stamp && update.covers(entry)) entries.delete(name);
        for (const given of update.entries ?? []) {
          const key: unknown[] = [];
          expect(groups).toContain(lookup.entryKey(given, key));
          const entry = lookup.merge(update.stamp > 0 ? entries.get(`${key}`)?.entry : undefined, given);
          if (entry === undefined) entries.delete(`${key}`);
          else entries.set(`${key}`, { key, entry, stamp: update.stamp });
        }
        between();
      }
    }
  };
  return { find, catchUp };
}

/** Reads every split of the source to its end. */
export async function readSplits(source): Promise<{ splits: number; rows: object[] }> {
  const context = { signal: new AbortController().signal };
  const splits = await source.splits(context, []);
  const rows: object[] = [];
  for (const split of splits)
    for await (const { records } of source.read(split, undefined, context)) rows.push(...records);
  return { splits: splits.length, rows };
}
