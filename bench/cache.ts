/** Keeps answers and input files between runs, outside the repository. The folder can be deleted at any time. */
import { createHash } from 'node:crypto';
import { createReadStream, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const FOLDER = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'millrace-bench');

export interface Entry {
  readonly name: string;
  /** The files in `bench` that the content depends on. After a change to one, it is made again. */
  readonly sources: readonly string[];
}

export async function cachedFile({ name, sources }: Entry, write: (file: string) => unknown): Promise<string> {
  const version = createHash('sha256');
  for (const source of sources) version.update(readFileSync(new URL(source, import.meta.url)));
  const file = join(FOLDER, `${version.digest('hex').slice(0, 12)}-${name}`);
  if (existsSync(file)) return file;
  mkdirSync(FOLDER, { recursive: true });
  const partial = `${file}.${process.pid}.part`;
  try {
    await write(partial);
    renameSync(partial, file);
  } finally {
    rmSync(partial, { force: true });
  }
  return file;
}

export async function cachedJson<T>(entry: Entry, compute: () => Promise<T>): Promise<T> {
  const file = await cachedFile(entry, async (partial) => writeFileSync(partial, JSON.stringify(await compute())));
  return JSON.parse(readFileSync(file, 'utf8')) as T;
}

/** Reads a file, so that the system has it in memory for whichever engine goes first. */
export async function warmFile(path: string): Promise<void> {
  for await (const _ of createReadStream(path, { highWaterMark: 2 ** 22 }));
}
