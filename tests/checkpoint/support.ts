import { startingPointOf } from '../../src/checkpoint/resume/starting-point.js';
import { CheckpointRepository } from '../../src/checkpoint/store/repository.js';
import { decodeKey, Key, keyGroupOf, type Scalar } from '../../src/data/stored/key.js';
import { decodeValue, encodeValue } from '../../src/data/stored/value.js';
import type { FileStore } from '../../src/objects/store.js';
import {
  bytesOf,
  DELETED_VALUE,
  DROP,
  entryKey,
  entryValue,
  isDeleted,
  nextEntry,
  RunWriter,
  runsIn,
} from '../../src/state/stored/runs.js';
import type { ChangeLog } from '../../src/state/stores/partition-store.js';
import { keyOf } from '../state/support.js';

export async function openRepository(files: FileStore, run: string, compresses = false) {
  return CheckpointRepository.open(files, await startingPointOf(files, { run }), { compresses, retain: 1 });
}

/** A value, a deletion or a dropped table, in slot 0. */
export type Change =
  | readonly [namespace: number, key: Scalar, value: unknown]
  | readonly [namespace: number, key: Scalar]
  | { readonly drop: number; readonly entries: number };

export function runsOf(changes: readonly Change[]): Int32Array {
  const out = new RunWriter();
  let table = { slot: 0, namespace: 0 };
  for (const change of changes) {
    if ('drop' in change) {
      out.drop({ slot: 0, namespace: change.drop }, change.entries);
      continue;
    }
    if (change[0] !== table.namespace) table = { slot: 0, namespace: change[0] };
    const key = keyOf(change[1]);
    const value = change.length === 3 ? encodeValue(change[2]) : undefined;
    const at = out.reserve(table, 2 + key.length + Math.ceil((value?.length ?? 0) / 4));
    out.words.set([(keyGroupOf(key.hash) << 24) | key.length, value?.length ?? DELETED_VALUE, ...key.words], at);
    if (value !== undefined)
      bytesOf(out.words.fill(0, at + 2 + key.length, out.length)).set(value, (at + 2 + key.length) * 4);
  }
  return out.take();
}

export function changesIn(words: Int32Array): Change[] {
  const changes: Change[] = [];
  for (const { kind, namespace, start, end } of runsIn(words)) {
    if (kind === DROP) changes.push({ drop: namespace, entries: words[start]! });
    for (let at = start; kind !== DROP && at < end; at = nextEntry(words, at)) {
      const key = decodeKey(entryKey(words, at, new Key()), [])[0]!;
      const offset = words.byteOffset + entryValue(words, at) * 4;
      if (isDeleted(words, at)) changes.push([namespace, key]);
      else changes.push([namespace, key, decodeValue(new Uint8Array(words.buffer, offset, words[at + 1]))]);
    }
  }
  return changes;
}

/** The state that `changes` leave, applied one by one. */
export function applied(changes: readonly Change[], state = new Map<string, unknown>()): Map<string, unknown> {
  for (const change of changes) {
    if ('drop' in change) {
      for (const name of state.keys()) if (name.startsWith(`${change.drop} `)) state.delete(name);
    } else if (change.length === 3) {
      state.set(`${change[0]} ${change[1]}`, change[2]);
    } else {
      state.delete(`${change[0]} ${change[1]}`);
    }
  }
  return state;
}

export async function restoredFrom(log: ChangeLog): Promise<Map<string, unknown>> {
  const state = new Map<string, unknown>();
  for (let runs = await log.restore(false); runs !== undefined; runs = await log.restore(false))
    applied(changesIn(runs), state);
  return state;
}
