/**
 * Where host logs are kept: `ports/RUN/input-ID` and `output-ID` in the job's folder, with ledgers of the same names in
 * `port-ledgers/RUN`. A savepoint has `ports/input-ID` and so on, and `ports/ledgers`. Logs belong to one history of
 * checkpoints, so a new one starts with copies, made before its first manifest.
 */

import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unlessCode } from '../../base/disk.js';
import { FolderStore } from '../../objects/folder.js';
import { writeFile } from '../../objects/store.js';
import type { Step } from '../../plan/physical.js';
import { LOG_FILE } from './host-log.js';
import { type LogRecord, writeLedger } from './ledger.js';

export const PORTS_FOLDER = 'ports';
/** An empty file among a history's logs, from before they are copied until its first manifest is written. */
export const NOT_BEGUN = 'not-begun';

const LEDGERS_FOLDER = 'port-ledgers';
const LOG_FOLDER = /^(input|output)-((?:[0-9a-f]{2})+)$/;

export type LogKind = 'input' | 'output';

/** The two folders that hold the logs and the ledgers of one history. */
export interface LogsPlace {
  readonly run: string;
  readonly logs: string;
  readonly ledgers: string;
}

export function placeInJob(root: string, run: string): LogsPlace {
  return { run, logs: join(root, PORTS_FOLDER, run), ledgers: join(root, LEDGERS_FOLDER, run) };
}

export function placeInSavepoint(root: string, run: string): LogsPlace {
  return { run, logs: join(root, PORTS_FOLDER), ledgers: join(root, PORTS_FOLDER, 'ledgers') };
}

/** An id is any text, and some file systems ignore case. */
export function logFolderOf({ kind, id }: Step): string {
  return `${kind === 'source' ? 'input' : 'output'}-${Buffer.from(id).toString('hex')}`;
}

/** The inverse of `logFolderOf`. */
export function portOf(name: string): { kind: LogKind; id: string } {
  const [, kind, hex] = LOG_FOLDER.exec(name)!;
  return { kind: kind as LogKind, id: Buffer.from(hex!, 'hex').toString() };
}

export async function namesIn(folder: string, pattern: RegExp): Promise<string[]> {
  const names = (await unlessCode(['ENOENT', 'ENOTDIR'], readdir(folder))) ?? [];
  return names.filter((name) => pattern.test(name));
}

/** The names of the logs that have a folder or a ledger there. */
export async function logsAt({ logs, ledgers }: LogsPlace): Promise<string[]> {
  return [...new Set([...(await namesIn(logs, LOG_FOLDER)), ...(await namesIn(ledgers, LOG_FOLDER))])];
}

/** Copies a log, which must not change meanwhile, into a savepoint's folder, with `record` as its ledger. */
export async function saveLog(place: LogsPlace, name: string, record: LogRecord, savepoint: string): Promise<void> {
  const { logs, ledgers } = placeInSavepoint(savepoint, place.run);
  await copyLog(join(place.logs, name), join(logs, name));
  await writeLedger(await FolderStore.open(ledgers), name, record);
}

async function copyLog(from: string, to: string): Promise<void> {
  const target = await FolderStore.open(to);
  for (const name of await namesIn(from, LOG_FILE)) {
    const bytes = await readFile(join(from, name));
    await writeFile(target, name, (file) => file.append(bytes));
  }
}

/** The histories that have logs in a job's folder. Their names start with the time, so the newest is last. */
export async function historiesIn(root: string): Promise<LogsPlace[]> {
  const runs = await Promise.all(
    [PORTS_FOLDER, LEDGERS_FOLDER].map((name) => namesIn(join(root, name), /^[0-9a-z]+$/)),
  );
  const histories = [];
  for (const run of [...new Set(runs.flat())].sort()) {
    const place = placeInJob(root, run);
    if ((await logsAt(place)).length > 0 || !hasBegun(place)) histories.push(place);
  }
  return histories;
}

/** Otherwise its logs are copies that a failed start has left, and no push has reached them. */
export function hasBegun({ logs }: LogsPlace): boolean {
  return !existsSync(join(logs, NOT_BEGUN));
}
