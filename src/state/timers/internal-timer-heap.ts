import type { Key } from '../../data/stored/key.js';
import { copyWords } from '../stored/runs.js';
import { MinHeap } from './min-heap.js';

// These are the words of one timer. Every timer has room for the longest key so far, up to a limit. A longer one is kept in `longKeys`.
const HASH = 0;
const SLOT = 1;
const LENGTH = 2;
/** Holds the next timer with the same due time, or -1. */
const NEXT = 3;
const KEY = 4;
const FIRST_STRIDE = 6;
const MAX_STRIDE = 20;
const RECENT_TIMES = 16_384;
export const MAX_UPCOMING = 128;
const MAX_UPCOMING_MS = 2 ** 30;

/** Some of the internal timers that are due before `endTime`, so that their rows can be prefetched. */
export class Upcoming {
  endTime = -Infinity;
  /** How far ahead to look. It follows the density of the timers. */
  spanMs = 16;
  count = 0;
  /** How many of them have yet to fire. */
  left = 0;
  /** Their numbers in the heap, for `read`. */
  readonly timers: Int32Array = new Int32Array(MAX_UPCOMING);
  readonly slots: Int32Array = new Int32Array(MAX_UPCOMING);
  readonly hashes: Int32Array = new Int32Array(MAX_UPCOMING);
}

/**
 * Internal timers in memory, earliest first. Each names an entry by its slot and key. Many are often due in the same
 * millisecond, so timers with the same due time are chained, and only the first of a chain is in the heap.
 */
export class InternalTimerHeap {
  size = 0;
  /** These cache the first timer of a chain and its due time, by the time's low bits. They are allocated lazily. */
  private recent = new Int32Array(0);
  private recentTimes = new Float64Array(0);
  private readonly order = new MinHeap();
  private stride = FIRST_STRIDE;
  private words = new Int32Array(FIRST_STRIDE * 8);
  private readonly longKeys = new Map<number, Int32Array>();
  /** The timers below `end` that are not in use form a chain. */
  private firstFree = -1;
  private end = 0;

  /** The earliest due time, or NaN if there are no timers. */
  get earliest(): number {
    return this.order.lowest;
  }

  push(dueAt: number, slot: number, key: Key): void {
    if (KEY + key.length > this.stride && KEY + key.length <= MAX_STRIDE)
      this.resize(KEY + key.length, this.words.length / this.stride);
    const timer = this.take();
    const { words } = this;
    const at = timer * this.stride;
    words[at + HASH] = key.hash;
    words[at + SLOT] = slot;
    words[at + LENGTH] = key.length;
    if (KEY + key.length <= MAX_STRIDE) copyWords(key.words, key.at, key.length, words, at + KEY);
    else this.longKeys.set(timer, key.words.slice(key.at, key.at + key.length));
    this.size++;
    const place = dueAt & (RECENT_TIMES - 1);
    if (this.recentTimes[place] === dueAt) {
      const first = this.recent[place]! * this.stride;
      words[at + NEXT] = words[first + NEXT]!;
      words[first + NEXT] = timer;
    } else {
      words[at + NEXT] = -1;
      this.recent[place] = timer;
      this.recentTimes[place] = dueAt;
      this.order.push(dueAt, timer);
    }
  }

  /** Removes the earliest timer, copies its key into `key`, and returns its slot. */
  pop(key: Key): number {
    const { words, order, stride } = this;
    const first = order.lowestValue;
    let timer = words[first * stride + NEXT]!;
    if (timer >= 0) {
      words[first * stride + NEXT] = words[timer * stride + NEXT]!;
    } else {
      const place = order.lowest & (RECENT_TIMES - 1);
      if (this.recent[place] === first) this.recentTimes[place] = Number.NaN;
      timer = order.pop();
    }
    this.size--;
    const slot = this.read(timer, key);
    if (KEY + key.length > MAX_STRIDE) this.longKeys.delete(timer);
    words[timer * stride + NEXT] = this.firstFree;
    this.firstFree = timer;
    return slot;
  }

  /** Fills `upcoming`. It follows the chains of all the due times in turn, so that their cache misses overlap. */
  findUpcoming(upcoming: Upcoming): void {
    const { words, stride } = this;
    upcoming.endTime = this.earliest + upcoming.spanMs;
    let count = this.order.valuesBelow(upcoming.endTime, upcoming.timers);
    for (let i = 0; i < count; i++) {
      const at = upcoming.timers[i]! * stride;
      upcoming.slots[i] = words[at + SLOT]!;
      upcoming.hashes[i] = words[at + HASH]!;
      if (words[at + NEXT]! >= 0 && count < MAX_UPCOMING) upcoming.timers[count++] = words[at + NEXT]!;
    }
    upcoming.count = upcoming.left = count;
    if (count === MAX_UPCOMING) upcoming.spanMs = Math.ceil(upcoming.spanMs / 2);
    else if (count * 4 < MAX_UPCOMING) upcoming.spanMs = Math.min(upcoming.spanMs * 2, MAX_UPCOMING_MS);
  }

  /** Visits the timers in no particular order. `key` holds the key of each in turn. */
  forEach(key: Key, visit: (dueAt: number, slot: number) => void): void {
    this.order.forEach((dueAt, first) => {
      for (let timer = first; timer >= 0; timer = this.words[timer * this.stride + NEXT]!)
        visit(dueAt, this.read(timer, key));
    });
  }

  /** Copies the timer's key into `key`, and returns its slot. */
  read(timer: number, key: Key): number {
    const { words } = this;
    const at = timer * this.stride;
    const length = words[at + LENGTH]!;
    if (length > key.words.length) key.words = new Int32Array(length * 2);
    if (KEY + length <= MAX_STRIDE) copyWords(words, at + KEY, length, key.words, 0);
    else key.words.set(this.longKeys.get(timer)!);
    key.at = 0;
    key.length = length;
    key.hash = words[at + HASH]!;
    return words[at + SLOT]!;
  }

  /** Returns the number of a timer that is not in use. */
  private take(): number {
    const free = this.firstFree;
    if (free >= 0) {
      this.firstFree = this.words[free * this.stride + NEXT]!;
      return free;
    }
    if (this.end === 0) {
      this.recent = new Int32Array(RECENT_TIMES);
      this.recentTimes = new Float64Array(RECENT_TIMES).fill(Number.NaN);
    }
    if (this.end * this.stride === this.words.length) this.resize(this.stride, this.end * 2);
    return this.end++;
  }

  private resize(stride: number, timers: number): void {
    const words = new Int32Array(stride * timers);
    for (let timer = 0; timer < this.end; timer++)
      copyWords(this.words, timer * this.stride, this.stride, words, timer * stride);
    this.words = words;
    this.stride = stride;
  }
}
