import { copyValue } from '../../data/rows/copy.js';
import type { Key } from '../../data/stored/key.js';
import type { PartitionState } from '../../state/cache/partition-state.js';
import { ChunkedLists } from '../../state/collections/chunked-lists.js';
import type { ListCursor } from '../../state/rows/list-cursor.js';
import { type Attempts, EMPTY, END, FROM, RECORDS_SLOT, RUN_SIZE, RUNS, SIZE, STAGE, START, TO } from './attempts.js';
import type { Taken } from './step.js';

/** The records that the current key's attempts have taken. Each is stored once, stamped with its number. */
export class TakenRecords {
  /** The record that is being offered. It is stored only if an attempt that has taken it lives on. */
  offered: unknown = undefined;
  /** The number of the offered record, or -1 if there is none. */
  offeredNumber = -1;
  private readonly lists: ChunkedLists;
  private found: unknown[] = [];

  constructor(
    state: PartitionState,
    private readonly key: Key,
  ) {
    this.lists = new ChunkedLists(state, RECORDS_SLOT);
  }

  warm(hashes: Int32Array, count: number): void {
    this.lists.warm(hashes, count);
  }

  /** Stores the offered record, and returns how many the key then has. */
  keepOffered(): number {
    const { lists } = this;
    return lists.sizeAt(lists.push(this.key, this.offeredNumber, this.offered));
  }

  /** Appends copies of the records with these numbers. */
  read(from: number, to: number, into: unknown[]): void {
    this.found = into;
    if (from !== this.offeredNumber) this.lists.scan(this.key, from, to, this.collect);
    if (to === this.offeredNumber) into.push(copyValue(this.offered));
  }

  private readonly collect = (item: ListCursor): void => {
    this.found.push(item.value());
  };

  removeBefore(number: number): void {
    this.lists.removeThrough(this.key, number - 1);
  }

  /** Removes the records that none of the attempts has, and returns how many are left. */
  sweep(attempts: Attempts): number {
    const lastByFirst = new Map<number, number>();
    for (let at = 0; at < attempts.length; at += attempts[at + SIZE]!) {
      for (let run = at + RUNS; run < at + attempts[at + SIZE]!; run += RUN_SIZE) {
        const from = attempts[run + FROM]!;
        lastByFirst.set(from, Math.max(lastByFirst.get(from) ?? from, attempts[run + TO]!));
      }
    }
    let keptThrough = -1;
    this.lists.scan(this.key, -Infinity, Infinity, (item) => {
      keptThrough = Math.max(keptThrough, lastByFirst.get(item.stamp) ?? -1);
      if (item.stamp > keptThrough) item.remove();
    });
    return this.lists.size(this.key);
  }
}

/** Shows one attempt at a time to conditions or results, and decodes only the records that they ask for. */
export class TakenView implements Taken {
  /** Set by every read, so that the automaton can tell which verdicts hold for all attempts. */
  wasRead = false;
  private attempts = EMPTY;
  private position = 0;
  /** Conditions change no record, so all the attempts of a key share the decoded ones, by number. */
  private readonly decoded: Map<number, unknown> | undefined;

  constructor(
    private readonly records: TakenRecords,
    reader: 'conditions' | 'results',
  ) {
    this.decoded = reader === 'conditions' ? new Map() : undefined;
  }

  pointAt(attempts: Attempts, at: number): this {
    this.attempts = attempts;
    this.position = at;
    return this;
  }

  /** Call it before the attempts of another key, or for another record. */
  forget(): void {
    if (this.decoded !== undefined && this.decoded.size > 0) this.decoded.clear();
  }

  get start(): number {
    this.wasRead = true;
    return this.attempts[this.position + START]!;
  }

  get end(): number {
    this.wasRead = true;
    return this.attempts[this.position + END]!;
  }

  count(stage: number): number {
    const { attempts } = this;
    let count = 0;
    for (let run = this.position + RUNS, end = this.runsEnd(); run < end; run += RUN_SIZE)
      if (attempts[run + STAGE] === stage) count += attempts[run + TO]! - attempts[run + FROM]! + 1;
    return count;
  }

  at(stage: number, index: number): unknown {
    const { attempts } = this;
    let left = index < 0 ? index + this.count(stage) : index;
    for (let run = this.position + RUNS, end = this.runsEnd(); run < end && left >= 0; run += RUN_SIZE) {
      if (attempts[run + STAGE] !== stage) continue;
      const number = attempts[run + FROM]! + left;
      if (number <= attempts[run + TO]!) return this.decoded?.get(number) ?? this.read(number, number, [])[0];
      left = number - attempts[run + TO]! - 1;
    }
    return undefined;
  }

  all(stage: number): unknown[] {
    const { attempts } = this;
    const records: unknown[] = [];
    for (let run = this.position + RUNS, end = this.runsEnd(); run < end; run += RUN_SIZE)
      if (attempts[run + STAGE] === stage) this.read(attempts[run + FROM]!, attempts[run + TO]!, records);
    return records;
  }

  private runsEnd(): number {
    this.wasRead = true;
    return this.position + this.attempts[this.position + SIZE]!;
  }

  private read(from: number, to: number, into: unknown[]): unknown[] {
    const { decoded } = this;
    let number = from;
    for (; number <= to && decoded?.has(number); number++) into.push(decoded.get(number));
    if (number > to) return into;
    this.records.read(number, to, into);
    for (; number <= to && decoded !== undefined; number++) decoded.set(number, into[into.length - 1 - to + number]);
    return into;
  }
}
