import type { Extent } from './extent.js';

/** Every lookup asks each of a shard's extents, so beyond this many the newest are merged. */
const MAX_EXTENTS = 10;
/** A shard is cleaned once this share of what it had may have been replaced, which bounds its size by its live entries. */
const REPLACED_SHARE = 0.9;

/** The extents of one stretch of a table's order. Cleaning takes one shard at a time, so it needs little room and time. */
export class Shard {
  /** Oldest first. */
  readonly extents: Extent[] = [];

  /** It goes from the order `from` up to that of the next shard. */
  constructor(public from: number) {}

  get sizeBytes(): number {
    return this.extents.reduce((sum, extent) => sum + extent.sizeBytes, 0);
  }

  overlaps(lowest: number, highest: number): boolean {
    return this.extents.some((extent) => extent.lowest <= highest && extent.highest >= lowest);
  }

  /** Returns the first of the extents that should be merged with all the newer ones, or -1. */
  mergeFrom(limitBytes: number): number {
    const { extents } = this;
    // These are the totals of the extents that overlap none before them, and of those that do.
    const bytes = [0, 0];
    const entries = [0, 0];
    for (const extent of extents) {
      bytes[extent.overlaps]! += extent.sizeBytes;
      entries[extent.overlaps]! += extent.entries + extent.deletions;
    }
    if (extents.length < 2) return -1;
    const isStale = bytes[1]! > bytes[0]! * REPLACED_SHARE || entries[1]! > entries[0]! * REPLACED_SHARE;
    if (isStale || bytes[0]! > limitBytes) return 0;
    if (extents.length <= MAX_EXTENTS) return -1;
    // Only extents of like size are merged, so an entry is copied once for each time that its extent has grown manifold.
    let from = extents.length - 2;
    let newerBytes = extents[from]!.sizeBytes + extents[from + 1]!.sizeBytes;
    while (from > 0 && extents[from - 1]!.sizeBytes <= newerBytes) newerBytes += extents[--from]!.sizeBytes;
    return from;
  }
}
