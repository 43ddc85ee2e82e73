import { checkpointsIn } from '../../checkpoint/stored/manifest.js';
import type { SplitStart } from '../../checkpoint/stored/snapshot.js';
import type { FileStore } from '../../objects/store.js';

/** What a slot's storage thread asks of the leader. */
export interface Sharing {
  /** Never resolves if the leader has been replaced. */
  checkClaim(): Promise<void>;
  /** The files that the segment logs of the other slots use or are writing. */
  usedElsewhere(): Promise<string[]>;
  addStarts(starts: readonly SplitStart[]): Promise<void>;
}

/**
 * The storage as the leader's repository sees it. That removes what it lists and does not need, so the list leaves out
 * the files that other slots use. They are asked after the listing: a file that is unused by then is unused for good.
 */
export function sharedFiles(files: FileStore, sharing: Omit<Sharing, 'addStarts'>): FileStore {
  const isManifest = (name: string): boolean => checkpointsIn([name]).length > 0;
  return {
    location: files.location,
    async list() {
      const names = await files.list();
      const used = new Set(await sharing.usedElsewhere());
      await sharing.checkClaim();
      return names.filter((name) => !used.has(name));
    },
    async create(name) {
      if (isManifest(name)) await sharing.checkClaim();
      return files.create(name);
    },
    // A manifest is always secured once it has been written.
    async secure(names) {
      await files.secure?.(names);
      if (names.some(isManifest)) await sharing.checkClaim();
    },
    open: (name) => files.open(name),
    remove: (name) => files.remove(name),
  };
}
