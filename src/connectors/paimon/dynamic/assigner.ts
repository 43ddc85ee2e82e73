/**
 * Chooses the dynamic buckets of one worker's records, a buffer at a time. A hash keeps the bucket that the table's index
 * or an uncommitted file of this worker has for it. All of that is read from files, so nothing needs a checkpoint, and the
 * memory is that of the cache and one file. The commit has the last word: see `index-commit.ts`.
 */
import { MillraceError } from '../../../base/errors.js';
import { slicesOf } from '../../lists.js';
import { unlessMissing } from '../folder.js';
import type { FileEntry } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import { bucketLimitsOf, MAX_BUCKETS } from '../upkeep/settings.js';
import { pendingHashesPath } from './hash-files.js';
import { forShared, type Hashes, seek, setOf } from './sorted-hashes.js';

const CHECKS_AT_ONCE = 16;
const UNASSIGNED = -1;

export interface Seat {
  readonly worker: number;
  readonly workers: number;
}

/** The records that go to one bucket. */
export interface Share {
  readonly bucket: number;
  /** Their indexes, in the order that was given. */
  readonly order: Int32Array;
  readonly hashes: Hashes;
  /** How many of the hashes are new to the bucket. */
  readonly gained: number;
}

interface Pending {
  readonly partition: Buffer;
  readonly bucket: number;
  readonly path: string;
  readonly gained: number;
}

export class BucketAssigner {
  private pending: Pending[] = [];
  /** The pending files that a checkpoint has taken, and which may therefore have been committed. */
  private taken = new Set<Pending>();

  constructor(
    private readonly table: Table,
    private readonly seat: Seat,
  ) {}

  /** `all` has each record's hash by its index, and `order` has the indexes. */
  async divide(partition: Buffer, all: Int32Array, order: Int32Array): Promise<Share[]> {
    const hashes = setOf(all.slice());
    const { buckets, sizes } = await this.find(partition, hashes);
    const known = new Map(sizes);
    this.assignNew(buckets, sizes);
    const places = placesOf(all, hashes);
    const orders = split(order, (i) => buckets[places[order[i]!]!]!);
    return [...split(hashes, (i) => buckets[i]!)].map(([bucket, own]) => {
      const gained = sizes.get(bucket)! - (known.get(bucket) ?? 0);
      return { bucket, order: orders.get(bucket)!, hashes: own, gained };
    });
  }

  /** Stores the hashes of a share's files, for later buffers and for the commit. */
  async note(files: readonly FileEntry[], { bucket, hashes, gained }: Share): Promise<void> {
    for (const [i, file] of files.entries()) {
      const path = pendingHashesPath(file);
      await this.table.hashFiles.write(file._PARTITION, path, hashes);
      this.pending.push({ partition: file._PARTITION, bucket, path, gained: i === 0 ? gained : 0 });
    }
  }

  noteCheckpoint(): void {
    this.taken = new Set(this.pending);
  }

  /** Forgets the files that have been committed. Any later look at the table finds their hashes in its index. */
  async forgetCommitted(): Promise<void> {
    const { store } = this.table.folder;
    const gone = new Set<Pending>();
    for (const some of slicesOf([...this.taken], CHECKS_AT_ONCE)) {
      await Promise.all(some.map(async (each) => (await store.has(each.path)) || gone.add(each)));
      // Commits come in the order of their files.
      if (!gone.has(some[0]!)) break;
    }
    for (const each of gone) this.taken.delete(each);
    this.pending = this.pending.filter((each) => !gone.has(each));
  }

  /** The bucket of each hash that has one, and the number of hashes in each bucket. */
  private async find(partition: Buffer, hashes: Hashes): Promise<{ buckets: Int32Array; sizes: Map<number, number> }> {
    const { table } = this;
    const { hashFiles } = table;
    const contents = await table.latest();
    const committed = contents.indexOf(partition).map((entry) => {
      return {
        bucket: entry._BUCKET,
        path: table.indexPathOf(entry),
        gained: entry._ROW_COUNT,
        sizeBytes: entry._FILE_SIZE,
      };
    });
    const pending = this.pending.filter((each) => each.partition.equals(partition));
    const files: (Omit<Pending, 'partition'> & { sizeBytes?: number })[] = [...pending, ...committed];
    const live = new Set(files.map(({ path }) => path));
    hashFiles.forget(partition, (path) => !live.has(path));
    const buckets = new Int32Array(hashes.length).fill(UNASSIGNED);
    const sizes = new Map<number, number>();
    for (const { bucket, path, gained, sizeBytes } of files) {
      const held = await unlessMissing(hashFiles.read(partition, path, sizeBytes));
      if (held === undefined) {
        // It has just been committed, or has been replaced and has expired.
        if (sizeBytes !== undefined && (await table.snapshots.latestId()) === contents.id)
          throw table.folder.missing(path);
        this.pending = this.pending.filter((each) => each.path !== path);
        return this.find(partition, hashes);
      }
      forShared(hashes, held, (place) => {
        buckets[place] = bucket;
      });
      sizes.set(bucket, (sizes.get(bucket) ?? 0) + gained);
    }
    return { buckets, sizes };
  }

  private assignNew(buckets: Int32Array, sizes: Map<number, number>): void {
    for (let at = buckets.indexOf(UNASSIGNED); at >= 0; at = buckets.indexOf(UNASSIGNED, at)) {
      const { bucket, room } = this.nextBucket(sizes);
      let count = 0;
      for (; at < buckets.length && count < room; at++) {
        if (buckets[at] !== UNASSIGNED) continue;
        buckets[at] = bucket;
        count++;
      }
      sizes.set(bucket, (sizes.get(bucket) ?? 0) + count);
    }
  }

  /** As in Paimon, a worker fills only buckets of its own, so that their sizes need no agreement. */
  private nextBucket(sizes: ReadonlyMap<number, number>): { bucket: number; room: number } {
    const { worker, workers } = this.seat;
    const { targetKeys, most } = bucketLimitsOf(this.table.schema);
    const sizeOf = (bucket: number): number => sizes.get(bucket) ?? 0;
    const end = most ?? MAX_BUCKETS;
    let smallest = worker % end;
    for (let bucket = smallest; bucket < end; bucket += workers) {
      if (sizeOf(bucket) < targetKeys) return { bucket, room: targetKeys - sizeOf(bucket) };
      if (sizeOf(bucket) < sizeOf(smallest)) smallest = bucket;
    }
    if (most !== undefined) return { bucket: smallest, room: targetKeys };
    throw new MillraceError(
      `A partition of the table ${this.table.location} needs more than ${MAX_BUCKETS} buckets. Raise ` +
        "'dynamic-bucket.target-row-num'.",
    );
  }
}

const DIRECTORY_BITS = 16;

/** The place of each of `all` in the set. Hashes are spread evenly, so their first bits say where to begin the search. */
function placesOf(all: Int32Array, set: Hashes): Int32Array {
  const bits = Math.min(32 - Math.clz32(set.length), DIRECTORY_BITS);
  const slotOf = (hash: number): number => (hash >> (32 - bits)) + (1 << (bits - 1));
  const starts = new Int32Array(1 << bits);
  for (let place = set.length - 1; place >= 0; place--) starts[slotOf(set[place]!)] = place;
  return all.map((hash) => seek(set, hash, starts[slotOf(hash)]!));
}

/** Divides the items among their buckets, and keeps their order. */
function split(items: Int32Array, bucketAt: (index: number) => number): Map<number, Int32Array> {
  const buckets = items.map((_, i) => bucketAt(i));
  const counts = new Int32Array(buckets.reduce((most, bucket) => Math.max(most, bucket), 0) + 1);
  for (let i = 0; i < buckets.length; i++) counts[buckets[i]!]!++;
  const parts = Array.from(counts, (count) => (count === 0 ? undefined : new Int32Array(count)));
  for (let i = items.length - 1; i >= 0; i--) parts[buckets[i]!]![--counts[buckets[i]!]!] = items[i]!;
  return new Map(parts.flatMap((part, bucket) => (part === undefined ? [] : [[bucket, part] as const])));
}
