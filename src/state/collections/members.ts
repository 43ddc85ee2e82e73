import { type Key, KeyExtender } from '../../data/stored/key.js';
import type { PartitionState } from '../cache/partition-state.js';
import type { StateTable } from '../cache/state-table.js';
import { ChunkedLists } from './chunked-lists.js';

const COUNT = 0;

/** A set for each key, which can only grow or be cleared. Each member is an entry, so an addition writes little. */
export class MemberSets {
  private readonly members: StateTable;
  private readonly lists: ChunkedLists;
  private readonly keys = new KeyExtender();

  constructor(state: PartitionState, name: string) {
    this.members = state.declareTable(`#members of ${name}`, 0);
    this.lists = new ChunkedLists(state, `#list of ${name}`);
  }

  /** Reports whether the member is new. */
  add(key: Key, member: unknown): boolean {
    const { members } = this;
    const memberKey = this.keys.of(key, member);
    if (members.find(memberKey) >= 0) return false;
    members.changed(members.create(memberKey));
    this.lists.push(key, 0, member);
    return true;
  }

  clear(key: Key): void {
    for (const member of this.lists.values(key)) this.members.erase(this.keys.of(key, member));
    this.lists.clear(key);
  }
}

/** For each key, how often each member has been added and not yet removed. */
export class MemberCounts {
  private readonly counts: StateTable;
  private readonly keys = new KeyExtender();

  constructor(state: PartitionState, name: string) {
    this.counts = state.declareTable(`#members of ${name}`, 1);
  }

  /** Reports whether the member is new. */
  add(key: Key, member: unknown): boolean {
    const { counts } = this;
    const memberKey = this.keys.of(key, member);
    const found = counts.find(memberKey);
    const row = found < 0 ? counts.create(memberKey) : found;
    counts.setColumn(row, COUNT, found < 0 ? 1 : counts.column(row, COUNT) + 1);
    counts.changed(row);
    return found < 0;
  }

  count(key: Key, member: unknown): number {
    const row = this.counts.find(this.keys.of(key, member));
    return row < 0 ? 0 : this.counts.column(row, COUNT);
  }

  /** Reports whether that was the member's last occurrence. */
  remove(key: Key, member: unknown): boolean {
    const { counts } = this;
    const row = counts.find(this.keys.of(key, member));
    if (row < 0) return false;
    const count = counts.column(row, COUNT) - 1;
    counts.setColumn(row, COUNT, count);
    if (count === 0) counts.delete(row);
    else counts.changed(row);
    return count === 0;
  }
}
