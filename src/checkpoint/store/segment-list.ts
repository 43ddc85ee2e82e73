import type { SegmentRef, WriteBackStage } from '../../state/stores/partition-store.js';

/** Up to this many segments, small ones are not worth merging. */
const FEW_SEGMENTS = 16;
const SMALL_BYTES = 1024 * 1024;
const SHRUNK_SHARE = 0.7;

interface Listed {
  readonly ref: SegmentRef;
  /** Whether the partition's store holds its changes. Merges stay within a zone, so a restart can skip 'stored'. */
  zone: 'stored' | 'storing' | 'fresh';
  isMerging: boolean;
  /** True if the segment replaced all older ones and is mostly deletions, which merging it alone would free. */
  readonly isMostlyDead?: boolean;
  /** True if the segment is a merge that is much smaller than its inputs. */
  readonly hasShrunk?: boolean;
}

/** Some consecutive segments that are being merged. */
export interface Merge {
  readonly segments: readonly SegmentRef[];
  /** True if the segments start with the oldest in the list. */
  readonly isWhole: boolean;
  /** Replaces the segments with `result`. If that is undefined, they stay as they were. */
  end(result: SegmentRef | undefined): void;
}

/** One partition's segments, oldest first, and which of them to merge next. */
export class SegmentList {
  private readonly listed: Listed[];

  constructor(restored: readonly SegmentRef[]) {
    this.listed = restored.map((ref) => ({ ref, zone: ref.isStored ? 'stored' : 'fresh', isMerging: false }));
  }

  get refs(): SegmentRef[] {
    return this.listed.map(({ ref, zone }) => ({ ...ref, isStored: zone === 'stored' }));
  }

  add(ref: SegmentRef): void {
    this.listed.push({ ref, zone: 'fresh', isMerging: false });
  }

  /** The result of any merge that is under way will be dropped. */
  replaceAll(ref: SegmentRef, isMostlyDead: boolean): void {
    this.listed.splice(0, Infinity, { ref, zone: 'fresh', isMerging: false, isMostlyDead });
  }

  noteWriteBack(stage: WriteBackStage): void {
    for (const each of this.listed) {
      if (stage === 'needless') each.zone = 'fresh';
      else if (stage === 'begun' && each.zone === 'fresh') each.zone = 'storing';
      else if (stage === 'ended' && each.zone === 'storing') each.zone = 'stored';
    }
  }

  /**
   * The oldest stretch is merged whole once its later segments weigh twice the first, in bytes or in entries, which
   * keeps the work in proportion to the changes. Spilled state is large, so for it they need only match the first,
   * or two thirds of it if merges have been freeing room.
   * In a long list, the longest stretch is merged from the first segment that those after it outweigh.
   * A checkpoint with no changes (`isAtRest`) merges sooner, and merges small segments too: most of their entries may be
   * dead, and no later change may come to trigger a merge.
   */
  beginMerge(isAtRest: boolean): Merge | undefined {
    const stretches = this.stretches();
    const [oldest = []] = stretches;
    const isLarge = oldest.some(({ ref }) => ref.sizeBytes > SMALL_BYTES);
    const times = oldest[0]?.zone === 'stored' ? (oldest[0].hasShrunk ? 2 / 3 : 1) : 2;
    const isDue = isAtRest ? firstOutweighed(oldest, 1 / 2) === 0 : isLarge && firstOutweighed(oldest, times) === 0;
    // While each checkpoint replaces the last, that frees the deletions without a merge.
    const holdsDead = oldest[0]?.isMostlyDead && (isAtRest || this.listed.length > 1);
    if (oldest[0] === this.listed[0] && (isDue || holdsDead)) return this.merge(oldest);
    const [longest = []] = stretches.sort((a, b) => b.length - a.length);
    if (this.listed.length <= FEW_SEGMENTS || longest.length < 2) return undefined;
    const first = firstOutweighed(longest, 2);
    return this.merge(longest.slice(first >= 0 ? first : -2));
  }

  /** The runs of segments that could be merged with each other. */
  private stretches(): Listed[][] {
    const stretches: Listed[][] = [];
    for (const [i, each] of this.listed.entries()) {
      const before = this.listed[i - 1];
      if (each.isMerging) continue;
      if (before?.zone === each.zone && !before.isMerging) stretches.at(-1)!.push(each);
      else stretches.push([each]);
    }
    return stretches;
  }

  private merge(members: readonly Listed[]): Merge {
    const { listed } = this;
    const first = members[0]!;
    for (const each of members) each.isMerging = true;
    return {
      segments: members.map(({ ref }) => ref),
      isWhole: first === listed[0],
      end(result) {
        for (const each of members) each.isMerging = false;
        const at = listed.indexOf(first);
        if (result === undefined || at < 0) return;
        const hasShrunk = result.sizeBytes < members.reduce((sum, { ref }) => sum + ref.sizeBytes, 0) * SHRUNK_SHARE;
        listed.splice(at, members.length, { ref: result, zone: first.zone, isMerging: false, hasShrunk });
      },
    };
  }
}

function firstOutweighed(stretch: readonly Listed[], times: number): number {
  return stretch.findIndex(({ ref }, i) => {
    const later = stretch.slice(i + 1);
    const total = (measure: 'weight' | 'sizeBytes'): number => later.reduce((sum, each) => sum + each.ref[measure], 0);
    return later.length > 0 && (total('weight') >= ref.weight * times || total('sizeBytes') >= ref.sizeBytes * times);
  });
}
