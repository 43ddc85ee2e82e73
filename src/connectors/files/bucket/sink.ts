/**
 * `files` in a bucket. A writer's spool is uploaded as a hidden object at each barrier. A commit publishes exactly once,
 * though a crash may come between any two steps:
 *
 * 1. The spools are downloaded and joined into files, which are uploaded in parts and not completed.
 * 2. A hidden list of those uploads is written. Until then a repeat starts again, and from then on it follows the list.
 * 3. The spools are deleted, the uploads are completed, which each can be only once, and the list is deleted.
 */
import { createReadStream } from 'node:fs';
import { appendFile, mkdir, mkdtemp, rm, rmdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { unlessCode } from '../../../base/disk.js';
import { ms } from '../../../base/duration.js';
import { MillraceError } from '../../../base/errors.js';
import type { ConnectorContext, SinkWriter } from '../../../contracts/connector.js';
import { FolderStore } from '../../../objects/folder.js';
import { PART_BYTES } from '../../../objects/s3/parts.js';
import type { S3Store } from '../../../objects/s3/store.js';
import { checkVersion } from '../../stored-version.js';
import { lostSpool, type PreparedSpool } from '../stored/spool.js';
import { UPLOADS_VERSION, type Uploads } from '../stored/uploads.js';
import { hiddenPrefix, removeListed, unlessMissing } from '../write/folder.js';
import { publishSpools } from '../write/publish.js';

/** A bucket's lifecycle rule aborts an upload after a day at the soonest. */
const UPLOAD_LIFE_MS = ms('23h');

/** `writerIn` makes the writer of spools in a local folder. */
export async function bucketWriter(
  store: S3Store,
  context: ConnectorContext,
  writerIn: (dir: string) => SinkWriter<unknown, PreparedSpool>,
): Promise<SinkWriter<unknown, PreparedSpool>> {
  const dir = await newScratch(context);
  const writer = writerIn(dir);
  return {
    write: (records) => writer.write(records),
    get isFull() {
      return writer.isFull === true;
    },
    async prepare(checkpoint) {
      const spool = await writer.prepare!(checkpoint);
      if (spool === undefined) return undefined;
      await store.upload(spool.hidden, createReadStream(join(dir, spool.hidden)), spool.sizeBytes);
      await rm(join(dir, spool.hidden));
      return { ...spool, dir: store.location };
    },
    async close() {
      await writer.close?.();
      await removeScratch(dir);
    },
  };
}

export async function publishInBucket(
  store: S3Store,
  spools: readonly PreparedSpool[],
  context: ConnectorContext,
): Promise<void> {
  const list = `${spools[0]!.hidden.replace(/[^-]+$/, '')}uploads.pending`;
  const unfinished = await store.read(list);
  if (unfinished !== undefined) await follow(store, list, JSON.parse(Buffer.from(unfinished).toString()) as Uploads);

  const dir = await newScratch(context);
  try {
    const missing: string[] = [];
    for (const { hidden } of spools) if (!(await download(store, hidden, dir))) missing.push(hidden);
    if (missing.length === spools.length) return;
    if (missing.length > 0) throw lostSpool(`${store.location}/${missing[0]}`, 'is missing');
    await publishSpools(dir, spools, context.signal);

    const startedMs = Date.now();
    const files: Uploads['files'][number][] = [];
    for await (const { path, sizeBytes } of new FolderStore(dir).walk('')) {
      files.push({ path, ...(await store.stage(path, createReadStream(join(dir, path)), sizeBytes)) });
    }
    const uploads = { version: UPLOADS_VERSION, startedMs, spools: spools.map(({ hidden }) => hidden), files };
    await store.write(list, Buffer.from(JSON.stringify(uploads)));
    await follow(store, list, uploads);
  } finally {
    await removeScratch(dir);
  }
}

export async function removeBucketLeftovers(store: S3Store, context: ConnectorContext): Promise<void> {
  const paths: string[] = [];
  for await (const { path } of store.startingWith(hiddenPrefix(context))) paths.push(path);
  await removeListed(paths, context, (path) => store.remove(path));
  await rm(scratchRootOf(context), { recursive: true, force: true });
}

async function follow(store: S3Store, list: string, { version, startedMs, spools, files }: Uploads): Promise<void> {
  checkVersion('output of files()', version, UPLOADS_VERSION);
  for (const spool of spools) await store.remove(spool);
  const lost: string[] = [];
  for (const file of files) {
    // An upload that the service has forgotten was completed before, whether or not a consumer has taken its file since.
    if ((await store.complete(file.path, file)) || Date.now() - startedMs < UPLOAD_LIFE_MS) continue;
    if (!(await store.has(file.path))) lost.push(file.path);
  }
  if (lost.length > 0) {
    throw new MillraceError(
      `${store.location}/${lost[0]} was being published when the job stopped, and is not there. Either a consumer has ` +
        `taken it, or a lifecycle rule has aborted its upload. To go on without it, delete ${store.location}/${list}.`,
    );
  }
  await store.remove(list);
}

/** Returns false if there is no such object. */
async function download(store: S3Store, name: string, dir: string): Promise<boolean> {
  for (let offset = 0; ; offset += PART_BYTES) {
    const bytes = await store.read(name, { offset, sizeBytes: PART_BYTES });
    if (bytes === undefined) return false;
    await (offset === 0 ? writeFile : appendFile)(join(dir, name), bytes);
    if (bytes.length < PART_BYTES) return true;
  }
}

/** It is named for the run, so that a restart can remove what a kill has left. */
function scratchRootOf(context: ConnectorContext): string {
  return join(tmpdir(), `millrace${hiddenPrefix(context)}files`);
}

async function newScratch(context: ConnectorContext): Promise<string> {
  const prefix = join(scratchRootOf(context), `${context.worker}-`);
  for (;;) {
    await mkdir(dirname(prefix), { recursive: true, mode: 0o700 });
    // Another worker removes the root when it has emptied it.
    const dir = await unlessMissing(mkdtemp(prefix));
    if (dir !== undefined) return dir;
  }
}

async function removeScratch(dir: string): Promise<void> {
  await rm(dir, { recursive: true, force: true });
  await unlessCode(['ENOTEMPTY', 'ENOENT'], rmdir(dirname(dir)));
}
