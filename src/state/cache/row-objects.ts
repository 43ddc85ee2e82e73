import { PackedValues } from './packed-values.js';
import { Scratch } from './scratch.js';

/** The size of the two array elements that hold a row's object and its weight. */
const SLOT_BYTES = 24;
/** After one value fails to pack, packing is skipped for this many values. */
const UNPACKED_AFTER_MISFIT = 256;
const NO_PLACES = new Int32Array(0);

const adopted = new Scratch();

/** The objects of a table's rows, by row number. Each is either live, or packed and decoded anew for each reader. */
export class RowObjects {
  private readonly objects: unknown[] = [];
  private readonly weights: number[] = [];
  private liveBytes = 0;
  /** For each row, its offset among the packed values plus one, or 0 if it is not packed. */
  private places: Int32Array = NO_PLACES;
  private readonly packed = new PackedValues((row, place) => {
    this.places[row] = place + 1;
  });
  private untilPacking = 0;

  get sizeBytes(): number {
    return this.liveBytes + this.packed.sizeBytes;
  }

  get(row: number): unknown {
    const place = this.placeOf(row);
    return place < 0 ? this.objects[row] : this.packed.get(place);
  }

  /** Returns the weight that was last given for a live object. */
  weightOf(row: number): number {
    return this.weights[row]! - SLOT_BYTES;
  }

  /** Returns the size of a live object. A packed one is small, and counts as 0. */
  liveBytesOf(row: number): number {
    return row < this.weights.length ? this.weights[row]! : 0;
  }

  /** Returns how many bytes clearing the row would free. */
  heldBytesOf(row: number): number {
    const place = this.placeOf(row);
    return place < 0 ? this.liveBytesOf(row) : this.packed.heldBytesOf(place);
  }

  set(row: number, object: unknown, sizeBytes: number): void {
    const { objects, weights } = this;
    this.dropPacked(row);
    while (objects.length <= row) {
      objects.push(undefined);
      weights.push(0);
    }
    this.liveBytes += sizeBytes + SLOT_BYTES - weights[row]!;
    objects[row] = object;
    weights[row] = sizeBytes + SLOT_BYTES;
  }

  grow(row: number, object: unknown, sizeBytes: number): void {
    this.objects[row] = object;
    this.weights[row]! += sizeBytes;
    this.liveBytes += sizeBytes;
  }

  /** Packs the value if it is small, plain data. Otherwise it changes nothing and returns false. */
  pack(row: number, value: unknown): boolean {
    if (--this.untilPacking >= 0) return false;
    const fits = this.place(row, this.packed.put(row, this.placeOf(row), value));
    this.untilPacking = fits ? 0 : UNPACKED_AFTER_MISFIT;
    return fits;
  }

  /** Like `pack`, but takes a value that is already in one of the stored encodings. */
  packEncoded(row: number, words: Int32Array, at: number, sizeBytes: number): boolean {
    return this.place(row, this.packed.putEncoded(row, this.placeOf(row), words, at, sizeBytes));
  }

  /** Returns the size of the row's encoded value, or -1 if it is not packed. */
  packedBytesOf(row: number): number {
    const place = this.placeOf(row);
    return place < 0 ? -1 : this.packed.sizeOf(place);
  }

  copyPacked(row: number, to: Int32Array, at: number): void {
    this.packed.copy(this.placeOf(row), to, at);
  }

  clear(row: number): void {
    this.dropPacked(row);
    this.dropLive(row);
  }

  /** Gives `row` the object that `other` holds for its row `from`. */
  adopt(row: number, other: RowObjects, from: number): void {
    const sizeBytes = other.packedBytesOf(from);
    if (sizeBytes < 0) {
      this.set(row, other.objects[from], other.weightOf(from));
      return;
    }
    const words = adopted.hold((sizeBytes + 3) >> 2);
    other.copyPacked(from, words, 0);
    this.packEncoded(row, words, 0, sizeBytes);
  }

  /** Prefetches like `KeyTable.warm`, in one pass per level of pointers. The result depends on every load. */
  warm(rows: Int32Array, count: number): number {
    const { objects, weights, places } = this;
    const { words } = this.packed;
    let sum = 0;
    if (places.length > 0) {
      for (let i = 0; i < count; i++) sum ^= this.placeOf(rows[i]!);
      for (let i = 0; i < count; i++) {
        const place = Math.max(this.placeOf(rows[i]!), 0);
        sum ^= words[place]! ^ words[Math.min(place + 12, words.length - 1)]!;
      }
    } else if (objects.length > 0) {
      const last = objects.length - 1;
      for (let i = 0; i < count; i++) if (weights[Math.min(Math.max(rows[i]!, 0), last)]! > 0) sum++;
      for (let i = 0; i < count; i++) if (typeof objects[Math.min(Math.max(rows[i]!, 0), last)] === 'string') sum++;
    }
    return sum;
  }

  private placeOf(row: number): number {
    return row >= 0 && row < this.places.length ? this.places[row]! - 1 : -1;
  }

  /** Records the offset of a packed value. Returns false if that is -1, which means that packing failed. */
  private place(row: number, place: number): boolean {
    if (place < 0) return false;
    this.dropLive(row);
    if (row >= this.places.length) {
      const grown = new Int32Array(Math.ceil(row * 1.5) + 8);
      grown.set(this.places);
      this.places = grown;
    }
    this.places[row] = place + 1;
    return true;
  }

  private dropPacked(row: number): void {
    const place = this.placeOf(row);
    if (place < 0) return;
    this.packed.remove(place);
    this.places[row] = 0;
  }

  private dropLive(row: number): void {
    if (row >= this.objects.length) return;
    this.liveBytes -= this.weights[row]!;
    this.objects[row] = undefined;
    this.weights[row] = 0;
  }
}
