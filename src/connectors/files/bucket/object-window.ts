/** Lets the readers of files, which cannot wait, read an object. It holds one stretch of it, and fetches the next. */
import { Unfetched } from '../../../formats/read-range.js';
import type { FileBytes } from '../../../formats/text/gzip-content.js';
import { fetchRange, type OpenObject } from './listing.js';

/** What all the open objects of one source hold and are fetching, unless each has only the least. */
const BUDGET_BYTES = 64 * 2 ** 20;
const MIN_FETCH_BYTES = 64 * 1024;
const MAX_FETCH_BYTES = 8 * 2 ** 20;
/** A reader looks at the character before the place where it resumes. */
const LOOK_BACK_BYTES = 4;

export class ObjectWindow implements FileBytes {
  readonly isFinal = true;
  readonly sizeBytes: number;
  private offset = 0;
  private bytes: Buffer = Buffer.alloc(0);
  private ahead: Promise<Uint8Array> | undefined;
  private fetchBytes = MIN_FETCH_BYTES;

  constructor(
    readonly path: string,
    private readonly from: OpenObject,
    /** How many objects of the source are open. */
    private readonly openCount: () => number,
  ) {
    this.sizeBytes = from.object.sizeBytes;
  }

  read(start: number, end: number): Buffer {
    if (start < this.offset || end > this.offset + this.bytes.length) throw new Unfetched(start, end);
    // A copy, so that whoever takes a block owns all of its memory.
    const copy = Buffer.allocUnsafeSlow(end - start);
    this.bytes.copy(copy, 0, start - this.offset);
    return copy;
  }

  /** Calls `use` until it has had all the bytes that it reads. */
  async fetching<Result>(use: () => Result): Promise<Result> {
    for (;;) {
      try {
        return use();
      } catch (error) {
        if (!(error instanceof Unfetched)) throw error;
        await this.moveTo(Math.max(0, error.start - LOOK_BACK_BYTES), error.end);
      }
    }
  }

  private async moveTo(start: number, end: number): Promise<void> {
    const isOnward = start >= this.offset && start <= this.offset + this.bytes.length;
    const parts: Uint8Array[] = isOnward ? [this.bytes.subarray(start - this.offset)] : [];
    if (isOnward && this.ahead !== undefined) parts.push(await this.ahead);
    let heldEnd = parts.reduce((offset, part) => offset + part.length, start);
    if (heldEnd < end) heldEnd += parts[parts.push(await this.fetch(heldEnd, end - heldEnd)) - 1]!.length;
    this.bytes = Buffer.concat(parts);
    this.offset = start;
    this.ahead = heldEnd < this.sizeBytes ? this.fetch(heldEnd, 0) : undefined;
    // Its failure is seen when it is awaited, if it ever is.
    this.ahead?.catch(() => {});
  }

  /** Fetches more each time, since many objects may be opened before any is read far. */
  private fetch(offset: number, leastBytes: number): Promise<Uint8Array> {
    const shareBytes = Math.max(MIN_FETCH_BYTES, Math.floor(BUDGET_BYTES / 2 / this.openCount()));
    this.fetchBytes = Math.min(this.fetchBytes * 2, MAX_FETCH_BYTES, shareBytes);
    const sizeBytes = Math.min(Math.max(this.fetchBytes, leastBytes), this.sizeBytes - offset);
    return fetchRange(this.from, offset, sizeBytes);
  }
}
