import type { Batch } from './batch.js';

/** The sending end of a bounded, first-in first-out channel between two actors. */
export interface Sender {
  /** Never refuses: what does not fit waits in an overflow. The bound holds because a sender parks while `full`. */
  send(batch: Batch): void;
  readonly full: boolean;
  /** Moves overflow into the channel, and reports whether any moved. */
  pump(): boolean;
}

export interface Receiver {
  receive(): Batch | undefined;
  /** While held, the channel counts as full. So one who has read ahead of its work still holds the sender back. */
  hold(isHeld: boolean): void;
}

const LOCAL_BATCHES = 4;

/** A channel within one thread. Records pass by reference. */
export class LocalChannel implements Sender, Receiver {
  private readonly queue: Batch[] = [];
  private isHeld = false;

  get full(): boolean {
    return this.isHeld || this.queue.length >= LOCAL_BATCHES;
  }

  send(batch: Batch): void {
    this.queue.push(batch);
  }

  pump(): boolean {
    return false;
  }

  receive(): Batch | undefined {
    return this.queue.shift();
  }

  hold(isHeld: boolean): void {
    this.isHeld = isHeld;
  }
}
