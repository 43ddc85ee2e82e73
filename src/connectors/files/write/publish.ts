/**
 * Publishes spools exactly once, though a crash may come between any two steps and a consumer may take files at once.
 *
 * 1. The chunks of each partition are joined into hidden files.
 * 2. A hidden list of moves is put in place, atomically. Until then a repeat starts again, and from then on it follows
 *    the list.
 * 3. The spools are deleted, the files are moved to their names, and the list is deleted. A repeat then finds nothing.
 */
import { existsSync } from 'node:fs';
import { type FileHandle, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { syncFolder } from '../../../base/disk.js';
import { ByteBuffer } from '../../../formats/write/byte-buffer.js';
import { type ChunkRange, indexSpool, lostSpool, type PreparedSpool, type Recipe, readChunk } from '../stored/spool.js';
import { chunkBytesFor, type FileBuilder, joinerOf } from './encoding.js';
import { makeFolder, randomId, unlessMissing } from './folder.js';
import { PartitionFolders } from './partition-folders.js';

/** Paths are relative to the sink's folder. */
interface Moves {
  readonly spools: readonly string[];
  readonly files: readonly { readonly hidden: string; readonly path: string }[];
}

interface Chunks {
  /** Adds the next chunk to `buffer`, and returns it. */
  take(): Uint8Array | undefined;
  readonly buffer: ByteBuffer;
}

/** Each write waits for a turn of a busy worker's event loop, so small ones would fall behind the job. */
const WRITE_BYTES = 4 * 2 ** 20;
const MAX_PIECES = 256;

/** The spools are those of one attempt of a job, since a restart publishes all that it finds before it writes. */
export async function publishSpools(dir: string, spools: readonly PreparedSpool[], signal: AbortSignal): Promise<void> {
  const prefix = spools[0]!.hidden.replace(/[^-]+$/, '');
  const list = join(dir, `${prefix}moves.pending`);
  const unfinished = await unlessMissing(readFile(list, 'utf8'));
  if (unfinished !== undefined) await follow(dir, list, JSON.parse(unfinished) as Moves);

  const missing = spools.filter(({ hidden }) => !existsSync(join(dir, hidden)));
  if (missing.length === spools.length) return;
  if (missing.length > 0) throw lostSpool(join(dir, missing[0]!.hidden), 'is missing');

  const moves = { spools: spools.map(({ hidden }) => hidden), files: await joinAll(dir, prefix, spools, signal) };
  const draft = join(dir, `${prefix}${randomId()}.pending`);
  await writeFile(draft, JSON.stringify(moves), { flush: true });
  await syncFolder(dir);
  await rename(draft, list);
  await syncFolder(dir);
  await follow(dir, list, moves);
}

async function joinAll(
  dir: string,
  prefix: string,
  spools: readonly PreparedSpool[],
  signal: AbortSignal,
): Promise<Moves['files']> {
  const inOrder = spools.toSorted((a, b) => a.checkpoint - b.checkpoint);
  const partitions = new Map<string, ChunkRange[]>();
  let recipe: Recipe | undefined;
  for (const spool of inOrder) recipe = indexSpool(dir, spool, partitions) ?? recipe;
  if (recipe === undefined) return [];

  const { layout, fileBytes } = recipe;
  const needsMark = spools.some((spool) => spool.needsMark);
  const begin = await joinerOf(layout, chunkBytesFor(layout, fileBytes), needsMark);
  const buffer = new ByteBuffer();
  const folders = new PartitionFolders(dir);
  const stem = `${prefix.slice(1).split('-')[0]}-${String(inOrder.at(-1)!.checkpoint).padStart(12, '0')}`;
  const files: Moves['files'][number][] = [];
  for (const [partition, chunks] of partitions) {
    const folder = await folders.pathOf(partition);
    let next = 0;
    const take = (): Uint8Array | undefined => {
      signal.throwIfAborted();
      return next < chunks.length ? readChunk(partition, chunks[next++]!, buffer) : undefined;
    };
    for (let number = 0; next < chunks.length; number++) {
      const id = randomId();
      const hidden = `${prefix}${id}.pending`;
      await joinFile(join(dir, hidden), begin(), { take, buffer }, fileBytes);
      files.push({ hidden, path: join(folder, `${stem}-${String(number).padStart(6, '0')}-${id}.${layout.format}`) });
    }
  }
  return files;
}

/** Takes chunks until the file has `fileBytes`, or there are no more. */
async function joinFile(
  path: string,
  joining: FileBuilder,
  { take, buffer }: Chunks,
  fileBytes: number,
): Promise<void> {
  const file = await open(path, 'wx');
  try {
    let pieces = [joining.head];
    let sizeBytes = joining.head.length;
    for (let chunk = take(); chunk !== undefined; chunk = sizeBytes < fileBytes ? take() : undefined) {
      for (const piece of joining.add(chunk)) {
        pieces.push(piece);
        sizeBytes += piece.length;
      }
      if (buffer.length < WRITE_BYTES && pieces.length < MAX_PIECES) continue;
      await appendAll(file, pieces);
      pieces = [];
      buffer.length = 0;
    }
    await appendAll(file, [...pieces, ...joining.end()]);
    buffer.length = 0;
    await file.sync();
  } finally {
    await file.close();
  }
}

async function appendAll(file: FileHandle, pieces: readonly Uint8Array[]): Promise<void> {
  const { bytesWritten } = await file.writev(pieces);
  // A write that stops short reports no error. The attempt to write the rest does.
  if (bytesWritten === pieces.reduce((sum, piece) => sum + piece.length, 0)) return;
  await file.appendFile(Buffer.concat(pieces).subarray(bytesWritten));
}

async function follow(dir: string, list: string, { spools, files }: Moves): Promise<void> {
  for (const spool of spools) await rm(join(dir, spool), { force: true });
  const folders = new Set<string>();
  for (const { hidden, path } of files) {
    const folder = dirname(join(dir, path));
    folders.add(folder);
    // A hidden file that is gone has been published before, whether or not a consumer has taken it since.
    if (!existsSync(join(dir, hidden))) continue;
    await makeFolder(folder);
    await rename(join(dir, hidden), join(dir, path));
  }
  for (const folder of folders.add(dir)) await unlessMissing(syncFolder(folder));
  await rm(list);
}
