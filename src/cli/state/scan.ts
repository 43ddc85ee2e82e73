/** Reads a step's rows page after page, under a job that may be running. */

import { withLatest } from '../../checkpoint/inspect/latest.js';
import { readStatePage } from '../../checkpoint/inspect/read.js';
import type { StatePage, StateQuery } from '../../checkpoint/inspect/types.js';
import { openFile } from '../../checkpoint/stored/envelope.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { snapshotOf } from '../../checkpoint/stored/snapshot.js';
import type { FileReader, FileStore } from '../../objects/store.js';

/**
 * The step's segments are held open, which in a folder keeps them readable after the job has removed them. If the
 * checkpoint goes all the same, as in S3, the scan goes on from the same key in the latest one.
 */
export async function* pagesOf(files: FileStore, query: StateQuery): AsyncGenerator<StatePage> {
  const readers = new Map<string, FileReader>();
  const held: FileStore = Object.assign(Object.create(files), {
    open: async (name: string) => ({ ...readers.get(name)!, close: async () => {} }),
  });
  let current: Manifest | undefined;
  let { after } = query;

  const closeReaders = async (): Promise<void> => {
    await Promise.all([...readers.values()].map((reader) => reader.close()));
    readers.clear();
  };
  const readPage = (manifest: Manifest): Promise<StatePage> => readStatePage(held, manifest, { ...query, after });
  const readLatest = (): Promise<StatePage> =>
    withLatest(files, async (manifest) => {
      await closeReaders();
      for (const { file } of snapshotOf(manifest.steps, 'keyed', query.step)?.segments ?? []) {
        if (!readers.has(file)) readers.set(file, await openFile(files, file));
      }
      current = manifest;
      return readPage(manifest);
    });
  try {
    do {
      // A failure that is not about a checkpoint that has gone comes again, and is thrown then.
      const page: StatePage = await (current ? readPage(current).catch(readLatest) : readLatest());
      yield page;
      after = page.next;
    } while (after !== undefined);
  } finally {
    await closeReaders();
  }
}
