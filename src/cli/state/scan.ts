/** Reads a step's rows page after page, under a job that may be running. */

import { readStatePage } from '../../checkpoint/inspect/read.js';
import type { StatePage, StateQuery } from '../../checkpoint/inspect/types.js';
import { openFile } from '../../checkpoint/stored/envelope.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { snapshotOf } from '../../checkpoint/stored/snapshot.js';
import type { FileReader, FileStore } from '../../objects/store.js';
import { withLatest } from './locate.js';

/** One checkpoint's segments of a step, held open. In a folder, that keeps them readable after the job removes them. */
class HeldSegments {
  private readonly readers = new Map<string, FileReader>();
  private readonly files: FileStore;

  private constructor(
    files: FileStore,
    private readonly manifest: Manifest,
  ) {
    this.files = {
      location: files.location,
      list: () => files.list(),
      create: (name) => files.create(name),
      remove: (name) => files.remove(name),
      open: async (name) => ({ ...this.readers.get(name)!, close: async () => {} }),
    };
  }

  static async open(files: FileStore, manifest: Manifest, step: string): Promise<HeldSegments> {
    const held = new HeldSegments(files, manifest);
    try {
      for (const { file } of snapshotOf(manifest.steps, 'keyed', step)?.segments ?? []) {
        if (!held.readers.has(file)) held.readers.set(file, await openFile(files, file));
      }
      return held;
    } catch (error) {
      await held.close();
      throw error;
    }
  }

  read(query: StateQuery): Promise<StatePage> {
    return readStatePage(this.files, this.manifest, query);
  }

  async close(): Promise<void> {
    await Promise.all([...this.readers.values()].map((reader) => reader.close()));
    this.readers.clear();
  }
}

/** If its checkpoint goes all the same, as in S3, it goes on from the same key in the latest. */
export async function* pagesOf(files: FileStore, query: StateQuery): AsyncGenerator<StatePage> {
  let held: HeldSegments | undefined;
  let { after } = query;
  const readLatest = (): Promise<StatePage> =>
    withLatest(files, async (manifest) => {
      await held?.close();
      held = await HeldSegments.open(files, manifest, query.step);
      return held.read({ ...query, after });
    });
  try {
    do {
      // A failure that is not about a checkpoint that has gone comes again, and is thrown then.
      const page: StatePage = await (held?.read({ ...query, after }).catch(readLatest) ?? readLatest());
      yield page;
      after = page.next;
    } while (after !== undefined);
  } finally {
    await held?.close();
  }
}
