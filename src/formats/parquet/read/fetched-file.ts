/** Scans a file in an object store, which cannot be read synchronously. */
import { Unfetched } from '../../read-range.js';
import { type Footer, footerOf, type ReadRange } from './footer.js';
import type { Pages } from './pages.js';
import type { Scan } from './scan.js';
import type { Values } from './values.js';

/** Most footers are within this of the file's end. */
const TAIL_BYTES = 64 * 1024;
/** Other writers' row groups hold millions of rows, so a column is fetched in parts of this size. */
const PART_BYTES = 1024 * 1024;
/** The reader of a page's header looks this far past it. */
const OVERSHOOT_BYTES = 4096;

/** Resolves with the whole range, or rejects. */
export type Fetch = (start: number, end: number) => Promise<Uint8Array>;

interface Part {
  readonly start: number;
  readonly bytes: Uint8Array;
}

const NOTHING: Part = { start: 0, bytes: new Uint8Array() };

export class FetchedFile {
  /** What each column has fetched last. */
  private readonly parts = new WeakMap<Pages, Part>();
  /** Holds small row groups whole, for all their columns. */
  private shared = NOTHING;

  constructor(
    private readonly fetch: Fetch,
    private readonly fileBytes: number,
  ) {}

  async footer(): Promise<Footer> {
    const start = Math.max(this.fileBytes - TAIL_BYTES, 0);
    const tail = { start, bytes: await this.fetch(start, this.fileBytes) };
    const use = (read: ReadRange): Footer => footerOf(read, this.fileBytes);
    return (await this.repeat(use, tail, (missing) => missing)).result;
  }

  /** As `scan.next`. The columns that need another page fetch theirs side by side. */
  async next(scan: Scan, row: number, limit: number): Promise<Values[]> {
    const behind = scan.pagesAt(row).filter((pages) => !pages.has(row));
    if (behind.length > 0) {
      await this.share(behind);
      await Promise.all(behind.map((pages) => this.seek(pages, row)));
    }
    return scan.next(rangesIn(NOTHING), row, limit);
  }

  /** If the columns that have yet to begin lie close together, one request serves them and the next row groups. */
  private async share(behind: readonly Pages[]): Promise<void> {
    const fresh = behind.filter((pages) => !this.parts.has(pages));
    const start = Math.min(...fresh.map(({ offset }) => offset));
    const ends = fresh.map(({ offset, parts }) => offset + Number(parts.chunk.total_compressed_size));
    const end = Math.min(Math.max(...ends) + OVERSHOOT_BYTES, this.fileBytes);
    if (!(start >= 0 && start < end && end - start <= PART_BYTES) || holds(this.shared, start, end)) return;
    this.shared = { start, bytes: await this.fetch(start, Math.min(start + PART_BYTES, this.fileBytes)) };
  }

  /** Brings the page of that row, or of that entry of a nested column's leaf. */
  async seek(pages: Pages, row: number): Promise<void> {
    const aheadBytes = Math.min(Number(pages.parts.chunk.total_compressed_size) + OVERSHOOT_BYTES, PART_BYTES);
    const { part } = await this.repeat(
      (read) => pages.seek(read, row),
      this.parts.get(pages) ?? this.shared,
      // Each try reads the page's header again, so a part must have that as well as the body.
      ({ end }) => ({ start: pages.offset, end: Math.max(end, pages.offset + aheadBytes) }),
    );
    this.parts.set(pages, part);
  }

  /** Calls `use` again after each range that it lacks, with the part that `partFor` chooses around that. */
  private async repeat<Result>(
    use: (read: ReadRange) => Result,
    first: Part,
    partFor: (missing: Unfetched) => { readonly start: number; readonly end: number },
  ): Promise<{ result: Result; part: Part }> {
    for (let part = first; ; ) {
      try {
        return { result: use(rangesIn(part)), part };
      } catch (error) {
        if (!(error instanceof Unfetched)) throw error;
        const { start, end } = partFor(error);
        part = { start, bytes: await this.fetch(start, Math.min(end, this.fileBytes)) };
      }
    }
  }
}

function holds(part: Part, start: number, end: number): boolean {
  return start >= part.start && end <= part.start + part.bytes.length;
}

function rangesIn(part: Part): ReadRange {
  return (start, end) => {
    if (!holds(part, start, end)) throw new Unfetched(start, end);
    return new Uint8Array(part.bytes.subarray(start - part.start, end - part.start));
  };
}
