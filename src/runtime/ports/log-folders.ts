/**
 * Where host logs are kept: `ports/RUN/input-ID` and `output-ID` in the job's folder, and `ports/input-ID` and so on in a
 * savepoint. They belong to one history of checkpoints, so a new one starts with copies, made before its first manifest.
 */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeFile } from '../../checkpoint/files.js';
import { FolderFiles } from '../../checkpoint/folder-files.js';
import { unlessCode } from '../../core/disk.js';
import { MillraceError, show } from '../../core/errors.js';
import type { Step } from '../../core/plan.js';
import { HostLog, LOG_FILE } from './host-log.js';

export const PORTS_FOLDER = 'ports';

const LOG_FOLDER = /^(input|output)-((?:[0-9a-f]{2})+)$/;

/** An id is any text, and some file systems ignore case. */
export function logFolderOf({ kind, id }: Step): string {
  return `${kind === 'source' ? 'input' : 'output'}-${Buffer.from(id).toString('hex')}`;
}

export async function namesIn(folder: string, pattern: RegExp): Promise<string[]> {
  const names = (await unlessCode(['ENOENT'], readdir(folder))) ?? [];
  return names.filter((name) => pattern.test(name));
}

export async function copyLog(from: string, to: string): Promise<void> {
  const target = await FolderFiles.open(to);
  for (const name of await namesIn(from, LOG_FILE)) {
    const bytes = await readFile(join(from, name));
    await writeFile(target, name, (file) => file.append(bytes));
  }
}

export async function copyLogs(from: string, to: string): Promise<void> {
  for (const name of await namesIn(from, LOG_FOLDER)) await copyLog(join(from, name), join(to, name));
}

/** The logs in `folder` of steps that the job no longer has. Throws if one holds records that the user has not let go. */
export async function orphansIn(folder: string, steps: readonly Step[], discard: readonly string[]): Promise<string[]> {
  const kept = steps.map(logFolderOf);
  const orphans = (await namesIn(folder, LOG_FOLDER)).filter((name) => !kept.includes(name));
  for (const name of orphans) {
    const [, kind, hex] = LOG_FOLDER.exec(name)!;
    const step = Buffer.from(hex!, 'hex').toString();
    const log = discard.includes(step) ? undefined : await HostLog.open(join(folder, name), true);
    if (log === undefined || log.start === log.end) continue;
    throw new MillraceError(
      `The job no longer has this ${kind}, whose log holds ${kind === 'input' ? 'records' : 'batches that were never acknowledged'}. ` +
        `Undo that change, or start with \`discard: [${show(step)}]\` (--discard) to drop them.`,
      { step },
    );
  }
  return orphans.map((name) => join(folder, name));
}

/** The folders of other histories. */
export async function otherRunsIn(ports: string, run: string): Promise<string[]> {
  const others = [];
  for (const name of await namesIn(ports, /^[0-9a-z]+$/)) {
    if (name !== run && (await namesIn(join(ports, name), LOG_FOLDER)).length > 0) others.push(join(ports, name));
  }
  return others;
}
