import { createHash, randomBytes } from 'node:crypto';
import { closeSync, fsync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { readdir, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { ConnectorContext, Sink, SinkWriter } from '../../core/connector.js';
import { cannotWrite, syncFolder } from '../../core/disk.js';
import { MillraceError, show } from '../../core/errors.js';
import { jsonLines } from '../json-lines.js';

/** A durable hidden file, and the name that publishes it. Checkpoints store this. */
interface PreparedFile {
  readonly dir: string;
  readonly hidden: string;
  readonly name: string;
}

/** Writes JSON Lines to `*.jsonl` files in `dir`. A file appears, whole, once its checkpoint is complete. */
export function files(dir: string): Sink<unknown> {
  if (typeof dir !== 'string' || dir === '') {
    throw new MillraceError(`files() needs the path of a folder, such as 'out', but got ${show(dir)}.`);
  }
  const folder = resolve(dir);
  const sink: Sink<unknown, PreparedFile> = {
    guarantee: 'exactly-once',
    open: (context) => inFolder(folder, () => openWriter(folder, context)),
    commit: (prepared) => inFolder(folder, () => publish(folder, prepared)),
    abandon: (context) => inFolder(folder, () => removeLeftovers(folder, context)),
  };
  return sink;
}

async function openWriter(dir: string, context: ConnectorContext): Promise<SinkWriter<unknown, PreparedFile>> {
  await makeFolder(dir);
  let current: { readonly fd: number; readonly hidden: string; readonly id: string } | undefined;
  return {
    write(records) {
      if (records.length === 0) return;
      const text = jsonLines(records);
      try {
        if (current === undefined) {
          // The random part keeps every name unique, even when a run uses a checkpoint number twice.
          const id = randomBytes(8).toString('hex');
          const hidden = `${hiddenPrefix(context)}${id}.pending`;
          current = { fd: openSync(join(dir, hidden), 'wx'), hidden, id };
        }
        writeFileSync(current.fd, text);
      } catch (error) {
        throw cannotWrite('results', dir, error);
      }
    },
    prepare: (checkpoint) =>
      inFolder(dir, async () => {
        if (current === undefined) return undefined;
        const { fd, hidden, id } = current;
        await promisify(fsync)(fd);
        await syncFolder(dir);
        current = undefined;
        closeSync(fd);
        const order = `${String(checkpoint).padStart(12, '0')}-${String(context.worker).padStart(3, '0')}`;
        return { dir, hidden, name: `${context.run}-${order}-${id}.jsonl` };
      }),
    close() {
      if (current === undefined) return;
      const { fd, hidden } = current;
      current = undefined;
      closeSync(fd);
      rmSync(join(dir, hidden), { force: true });
    },
  };
}

async function publish(dir: string, prepared: readonly PreparedFile[]): Promise<void> {
  // A file is in `dir` if the folder has moved since it was prepared, and where it was if the job now writes elsewhere.
  const folders = new Set(prepared.flatMap((file) => [dir, file.dir]));
  for (const folder of folders) {
    // A hidden file that is gone has been published before, whether or not a consumer has taken it since.
    for (const file of prepared) await unlessMissing(rename(join(folder, file.hidden), join(folder, file.name)));
    await unlessMissing(syncFolder(folder));
  }
}

async function removeLeftovers(dir: string, context: ConnectorContext): Promise<void> {
  const prefix = hiddenPrefix(context);
  for (const name of (await unlessMissing(readdir(dir))) ?? []) {
    if (name.startsWith(prefix)) await rm(join(dir, name), { force: true });
  }
}

/** A step's id is any text, so only its hash enters a name. */
function hiddenPrefix({ run, step }: ConnectorContext): string {
  return `.${run}-${createHash('sha256').update(step, 'utf16le').digest('hex').slice(0, 16)}-`;
}

async function makeFolder(dir: string): Promise<void> {
  const firstMade = mkdirSync(dir, { recursive: true });
  if (firstMade === undefined) return;
  for (let made = dir; made.length >= firstMade.length; made = dirname(made)) await syncFolder(dirname(made));
}

async function unlessMissing<Result>(action: Promise<Result>): Promise<Result | undefined> {
  try {
    return await action;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

async function inFolder<Result>(dir: string, action: () => Promise<Result>): Promise<Result> {
  try {
    return await action();
  } catch (error) {
    throw cannotWrite('results', dir, error);
  }
}
