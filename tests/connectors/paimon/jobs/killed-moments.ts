/** Kills the process at a chosen call of the file system. A table's file gets its name by a rename or a link. */
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const ALL = ['sums', 'latest', 'kept'];

/** A call is described by who made it, what it does, and to which file. Each moment has the tables where it comes. */
export const MOMENTS = {
  'data file': { call: /^writer rename .*\/data-/, tables: ALL },
  manifest: { call: /^writer rename .*\/manifest\/manifest-/, tables: ALL },
  "sink's snapshot": { call: /^writer link .*\/snapshot-/, tables: ['sums', 'latest'] },
  "kept table's snapshot": { call: /^writer link .*\/snapshot-/, tables: ['kept'] },
  'index file': { call: /^writer rename .*\/index\/index-/, tables: ['dynamic'] },
  'snapshot with an index or no key': { call: /^writer link .*\/snapshot-/, tables: ['dynamic', 'log'] },
  'LATEST hint': { call: /^writer rename .*\/LATEST$/, tables: ALL },
  receipt: { call: /^writer rename .*\/millrace\/millrace-/, tables: ['sums', 'latest'] },
  "compaction's data file": { call: /^compaction rename .*\/data-/, tables: ALL },
  "compaction's changelog": { call: /^compaction rename .*\/changelog-/, tables: ['sums'] },
  "compaction's snapshot": { call: /^compaction link .*\/snapshot-/, tables: ALL },
  'expiry of a data file': { call: /^expiry unlink .*\.parquet$/, tables: ALL },
  'expiry of a manifest': { call: /^expiry unlink .*\/manifest\//, tables: ALL },
  'expiry of a snapshot': { call: /^expiry unlink .*\/snapshot-/, tables: ALL },
};

export interface Aim {
  readonly moment: keyof typeof MOMENTS;
  readonly table: string;
  readonly side: 'before' | 'after';
  /** Each thread counts for itself, from 1. */
  readonly nth: number;
}

Error.stackTraceLimit = 50;

/** The stack goes back through the awaits that led here. */
export function caller(): string {
  const { stack = '' } = new Error();
  return /\bexpireSnapshots\b/.test(stack) ? 'expiry' : /\bcompactTable\b/.test(stack) ? 'compaction' : 'writer';
}

/** Prints the description of the call at which it strikes. */
export function killAt(root: string, { moment, table, side, nth }: Aim): void {
  let seen = 0;

  for (const name of ['rename', 'link', 'unlink'] as const) {
    const original = fs.promises[name] as (...paths: string[]) => Promise<void>;
    Reflect.set(fs.promises, name, async (...paths: string[]) => {
      const path = String(paths.at(-1));
      const call = path.startsWith(`${root}/${table}/`) ? `${caller()} ${name} ${path.slice(root.length + 1)}` : '';
      if (!MOMENTS[moment].call.test(call) || ++seen < nth) return original(...paths);
      if (side === 'after') await original(...paths);
      fs.writeSync(1, `${call}\n`);
      process.kill(process.pid, 'SIGKILL');
    });
  }
  syncBuiltinESMExports();
}
