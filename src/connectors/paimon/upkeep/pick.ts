/** Which files of a tree to compact. Runs of about one size are merged, so a row is rewritten few times. */
import { oldestFirst, sizeOf } from '../contents.js';
import type { FileEntry } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import { levelsOf, MAX_NEW_FILES } from './settings.js';

/** All is merged once the newer runs take this many times the room of the oldest. */
const MAX_AMPLIFICATION = 2;

export interface Picked {
  readonly taken: readonly FileEntry[];
  /** The levels that stay as they are. Without any, deletions have nothing left to hide. */
  readonly older: readonly FileEntry[];
  readonly level: number;
}

/** Whether rows, or their changelog, are hidden from some readers until a compaction lifts them out of level 0. */
export function needsLifting(table: Table): boolean {
  return table.looksUp || table.engine.name === 'first-row';
}

function runsOf(files: readonly FileEntry[]): { fresh: FileEntry[]; levels: FileEntry[][] } {
  const levels: FileEntry[][] = [];
  for (const file of files) if (!levels[file._FILE._LEVEL]?.push(file)) levels[file._FILE._LEVEL] = [file];
  return { fresh: oldestFirst(levels[0] ?? []), levels: levels.slice(1).filter(Boolean) };
}

export function countRuns(files: readonly FileEntry[]): number {
  const { fresh, levels } = runsOf(files);
  return fresh.length + levels.length;
}

/** It takes the oldest files of level 0, and then as many levels as are worth it, or `all`. */
export function pick(table: Table, files: readonly FileEntry[], all: boolean): Picked {
  const { top, trigger } = levelsOf(table.schema);
  const { fresh, levels } = runsOf(files);
  const taken = fresh.slice(0, MAX_NEW_FILES);
  const oldestBytes = sizeOf(levels.at(-1) ?? []);
  const isAmplified = sizeOf(taken) + sizeOf(levels.flat()) - oldestBytes > MAX_AMPLIFICATION * oldestBytes;
  const takesAll = (all && fresh.length === taken.length) || isAmplified || table.engine.clearsOnDelete;
  const levelOf = (run: readonly FileEntry[]): number => run[0]!._FILE._LEVEL;
  while (levels.length > 0) {
    const next = levels[0]!;
    const leavesRoom = levelOf(next) > 1 && levels.length + 1 < trigger && taken.length > 0;
    if (!takesAll && leavesRoom && sizeOf(taken) < sizeOf(next)) break;
    for (const file of levels.shift()!) taken.push(file);
  }
  const highest = taken.reduce((level, { _FILE }) => Math.max(level, _FILE._LEVEL), top);
  return { taken, older: levels.flat(), level: levels.length > 0 ? levelOf(levels[0]!) - 1 : highest };
}
