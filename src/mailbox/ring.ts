// Each end writes its own cache line. The positions count bytes ever moved, and wrap at 32 bits.
const WRITTEN = 0;
const RECORDS_SENT = 1;
const READ = 16;
const WRITER_WAITS = 32;
const IS_HELD = 33;
const HEADER_BYTES = 192;

/** A bounded stream of bytes in shared memory, from one thread to one other. Each thread wraps the memory itself. */
export class Ring {
  private readonly header: Int32Array;
  private readonly data: Uint8Array;

  /** `capacityBytes` must be a power of two. */
  static allocate(capacityBytes: number): SharedArrayBuffer {
    return new SharedArrayBuffer(HEADER_BYTES + capacityBytes);
  }

  constructor(memory: SharedArrayBuffer) {
    this.header = new Int32Array(memory, 0, HEADER_BYTES / 4);
    this.data = new Uint8Array(memory, HEADER_BYTES);
  }

  get readableBytes(): number {
    return (Atomics.load(this.header, WRITTEN) - Atomics.load(this.header, READ)) | 0;
  }

  get fill(): number {
    return this.readableBytes / this.data.length;
  }

  /** How many records have been sent, modulo 2^32. Only metrics use it. */
  get recordsSent(): number {
    return this.header[RECORDS_SENT]!;
  }

  set recordsSent(count: number) {
    this.header[RECORDS_SENT] = count;
  }

  /** Writes as much of `bytes` as fits, and returns how much that was. */
  write(bytes: Uint8Array): number {
    const { header, data } = this;
    // The flag is set before the free space is measured, so that a read in between still wakes the writer.
    Atomics.store(header, WRITER_WAITS, 1);
    const count = Math.min(bytes.length, data.length - this.readableBytes);
    if (count === bytes.length) Atomics.store(header, WRITER_WAITS, 0);
    if (count === 0) return 0;
    const written = header[WRITTEN]!;
    const at = written & (data.length - 1);
    const beforeWrap = Math.min(count, data.length - at);
    data.set(bytes.subarray(0, beforeWrap), at);
    if (beforeWrap < count) data.set(bytes.subarray(beforeWrap, count), 0);
    Atomics.store(header, WRITTEN, (written + count) | 0);
    return count;
  }

  /** Reads up to `wanted` bytes into `target` at `offset`, and returns how many there were. */
  read(target: Uint8Array, offset: number, wanted: number): number {
    const { header, data } = this;
    const count = Math.min(wanted, this.readableBytes);
    if (count === 0) return 0;
    const read = header[READ]!;
    const at = read & (data.length - 1);
    const beforeWrap = Math.min(count, data.length - at);
    target.set(data.subarray(at, at + beforeWrap), offset);
    if (beforeWrap < count) target.set(data.subarray(0, count - beforeWrap), offset + beforeWrap);
    Atomics.store(header, READ, (read + count) | 0);
    return count;
  }

  /** Whether the reader has asked the writer to pause. The ring itself does not enforce that. */
  get isHeld(): boolean {
    return Atomics.load(this.header, IS_HELD) === 1;
  }

  set isHeld(isHeld: boolean) {
    Atomics.store(this.header, IS_HELD, Number(isHeld));
  }

  /** Whether the last write was cut short, so that the writer wants to hear of free space. */
  get writerWaits(): boolean {
    return Atomics.load(this.header, WRITER_WAITS) === 1;
  }

  set writerWaits(waits: boolean) {
    Atomics.store(this.header, WRITER_WAITS, Number(waits));
  }
}
