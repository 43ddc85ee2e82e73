import type { Doorbell } from './doorbell.js';

/**
 * Lets each source reader see the others' watermarks in shared memory, so that it can pause when it is far ahead. Each
 * reader writes one slot: the lowest watermark of its splits that have unread data, or Infinity.
 */
export class WatermarkAlignment {
  private readonly someoneWaits: Int32Array;
  private readonly watermarks: Float64Array;

  static allocate(slots: number): SharedArrayBuffer {
    const memory = new SharedArrayBuffer(8 + slots * 8);
    new Float64Array(memory, 8).fill(Infinity);
    return memory;
  }

  /** `peers` are the slots of the readers that feed the same keyed steps as this one, its own included. */
  constructor(
    memory: SharedArrayBuffer,
    private readonly slot: number,
    private readonly peers: readonly number[],
    private readonly doorbells: readonly Doorbell[],
    /** By how much the lead that a reader may have over the slowest is multiplied. */
    readonly leadFactor: number = 1,
  ) {
    this.someoneWaits = new Int32Array(memory, 0, 1);
    this.watermarks = new Float64Array(memory, 8);
  }

  publish(watermark: number): void {
    this.publishFor(this.slot, watermark);
  }

  /** A relay calls this for the readers of another process. */
  publishFor(slot: number, watermark: number): void {
    if (this.watermarks[slot] === watermark) return;
    this.watermarks[slot] = watermark;
    if (Atomics.exchange(this.someoneWaits, 0, 0) === 1) for (const doorbell of this.doorbells) doorbell.ring();
  }

  watermarkOf(slot: number): number {
    return this.watermarks[slot]!;
  }

  slowest(): number {
    let lowest = Infinity;
    for (const peer of this.peers) lowest = Math.min(lowest, this.watermarks[peer]!);
    return lowest;
  }

  /** Asks to be woken at the next change. Call it before `slowest`, so that no change falls between the two. */
  wait(): void {
    Atomics.store(this.someoneWaits, 0, 1);
  }
}
