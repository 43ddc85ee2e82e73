/** Accounts for rotations that appear while the file at the path still seems to be the one that is being read. */
import { dirname } from 'node:path';
import { type Reading, startOf } from '../stored/follow-position.js';
import { holds, isPartOf, readingIn } from './identity/content.js';
import { stampOf, withOpen } from './identity/disk-file.js';
import { type Copy, type Generations, isBeingCopied } from './identity/generations.js';
import type { PastFiles } from './identity/past-files.js';

export class Strays {
  /** What the folder looked like when all its rotations were last accounted for. */
  private settledStamp: string | undefined;

  constructor(
    private readonly generations: Generations,
    private readonly past: PastFiles,
  ) {}

  get hasFolderChanged(): boolean {
    return this.stamp() !== this.settledStamp;
  }

  /** Returns a copy of the file if that shows it to have been truncated, and begun again with the same lines. */
  sortOut(reading: Reading): Copy | undefined {
    const { generations, past } = this;
    const stamp = this.stamp();
    if (stamp === this.settledStamp) return undefined;
    const strays = generations.readableRotations(reading);
    if (strays.length === 0 && this.settledStamp !== undefined) {
      this.settledStamp = stamp;
      return undefined;
    }
    const live = generations.live();
    if (live?.id !== reading.id || reading.offset === 0) return undefined;
    if (!withOpen(live, (open) => holds(open, reading))) return undefined;
    generations.target = live.target;
    let isSettled = true;
    for (const file of strays) {
      const copied = readingIn(file, reading);
      if (isBeingCopied(live, file)) {
        past.addCopy(file);
      } else if (copied === undefined) {
        if (!generations.matchedIds().has(file.id)) continue;
        past.add({ ...startOf(file.id, file.modifiedMs), unreadBytes: file.sizeBytes, role: 'read' }, file.path);
      } else if (isPartOf(live, file)) {
        // This is a longer copy on its way to the path, or a rotation. What is written next will tell.
        isSettled = false;
      } else if (!isPartOf(file, live)) {
        return { file, reading: copied };
      }
    }
    if (isSettled) this.settledStamp = stamp;
    return undefined;
  }

  private stamp(): string {
    return stampOf(dirname(this.generations.target));
  }
}
