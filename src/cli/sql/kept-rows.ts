import { MillraceError } from '../../base/errors.js';
import { byteSize } from '../../base/figures.js';
import { weighValue } from '../../data/codec/weigh.js';
import type { Row } from '../../sql/types.js';

const MOST_BYTES = 512 * 2 ** 20;
const SPARE_ROWS = 1000;

/** The first `most` rows of a result: in the order of `compare`, or else as they come. */
export class KeptRows {
  /** How many have been added. */
  count = 0;
  #rows: Row[] = [];
  #sizeBytes = 0;

  constructor(
    private readonly most: number,
    private readonly compare: ((a: Row, b: Row) => number) | undefined,
  ) {}

  add(row: Row): void {
    this.count++;
    if (this.compare === undefined && this.#rows.length >= this.most) return;
    this.#rows.push(row);
    this.#sizeBytes += weighValue(row);
    if (this.#rows.length < 2 * this.most + SPARE_ROWS && this.#sizeBytes <= MOST_BYTES) return;
    this.#sizeBytes = this.rows().reduce((sum, own) => sum + weighValue(own), 0);
    if (this.#sizeBytes <= MOST_BYTES / 2) return;
    throw new MillraceError(
      `The result is sorted in memory, and has outgrown the limit of ${byteSize(MOST_BYTES)}. Add LIMIT, or leave out ORDER BY.`,
    );
  }

  rows(): readonly Row[] {
    if (this.compare !== undefined) this.#rows = this.#rows.sort(this.compare).slice(0, this.most);
    return this.#rows;
  }
}
