/** What a life tells the campaign. Each line is one write to a file, so it survives a SIGKILL. */
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Status } from 'millrace';
import type { Point } from './faults.js';

export type Note =
  | { readonly is: 'struck' | 'no-space' }
  | { readonly is: 'read'; readonly point: Point }
  | { readonly is: 'status'; readonly status: Status }
  | { readonly is: 'failed'; readonly message: string };

export interface FileSync {
  readonly inode: number;
  readonly sizeBytes: number;
  readonly modifiedMs: number;
  /** For a file that may be written over, rather than appended to. */
  readonly text?: string;
}

export interface FolderSync {
  readonly folder: string;
  /** On a clock that all processes share. Syncs may end in another order than they began. */
  readonly beganNs: number;
  readonly inodes: Readonly<Record<string, number>>;
}

interface Logs {
  notes: Note;
  syncs: FileSync | FolderSync;
}

export function log<Name extends keyof Logs>(dir: string, name: Name, line: Logs[Name]): void {
  appendFileSync(join(dir, name), `${JSON.stringify(line)}\n`);
}

/** Empties the log. A last line that a kill has cut short was never acted on, and is left out. */
export function takeLog<Name extends keyof Logs>(dir: string, name: Name): Logs[Name][] {
  const path = join(dir, name);
  if (!existsSync(path)) return [];
  const lines = readFileSync(path, 'utf8').split('\n').slice(0, -1);
  rmSync(path);
  return lines.map((line) => JSON.parse(line));
}
