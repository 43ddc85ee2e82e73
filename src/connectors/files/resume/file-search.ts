/**
 * Finds the file of each stored split. A file is that of a split if it holds what was read, and something else ties it
 * to the split: content alone cannot, since two files may be equal. The ties are tried from the strongest down.
 */

import { MillraceError } from '../../../base/errors.js';
import { FileContent } from '../file-content.js';
import { baseOf, uncompressed } from '../rotated-names.js';
import type { FoundFile } from './distinct-files.js';
import { changedFile, type FileKind, type Match, type StoredPosition } from './file-kind.js';
import { plainNameOf, type StoredSplit } from './stored-split.js';
import { UnclaimedFiles } from './unclaimed-files.js';

/** The option of `csv()`, `jsonl()` and `parquet()` about files that they have read before. */
export interface SameContentOption {
  /**
   * What to do with a file that has the content of one that was read, when nothing tells whether it is that file under
   * a new name or another with equal rows. Without this, such a file stops the job.
   */
  sameContent?: 'skip' | 'read';
}

type Verdict = 'same' | 'other' | 'unsure';

export class FileSearch<Position extends StoredPosition> {
  private readonly files: UnclaimedFiles;

  constructor(
    files: readonly FoundFile[],
    private readonly kind: FileKind<Position>,
    private readonly options: SameContentOption & { readonly signal: AbortSignal },
  ) {
    this.files = new UnclaimedFiles(files);
  }

  /** Sets the outcome of each split whose file it finds. It throws if a file has changed, or cannot be told apart. */
  async run(splits: readonly StoredSplit<Position>[]): Promise<void> {
    const { files } = this;
    // Version 1 may hold one file under two names. The split that has read more then goes on.
    const begun = splits.filter(({ progress }) => progress > 0).sort((a, b) => b.progress - a.progress);
    const withId = ({ facts }: StoredSplit<Position>): FoundFile[] => (facts ? [...files.withId(facts.id)] : []);

    await this.tie(begun, (split) => withId(split).filter(({ facts }) => facts.path === split.path));
    await this.tie(begun, withId, (split, file) => (split.isInPlace && isElsewhere(split, file) ? 'other' : 'same'));
    await this.tie(begun, (split) => files.at(split.oldPaths));
    await this.tie(begun, (split) => files.at(split.movedPaths), judgeMoved);
    await this.tie(begun, (split) => files.namedLike(split.path, split.facts?.modifiedMs), judgeEqual);
    if (begun.some(({ outcome }) => outcome === undefined)) {
      for (const file of files.all) {
        files.indexClosely(file, await FileContent.of(file.name, this.options.signal, this.kind.keysIn));
      }
      const namedAfter = (split: StoredSplit<Position>): FoundFile[] =>
        split.isInPlace ? [] : [...files.namedAfter(split.path)].filter((file) => mayBeCopy(file, split));
      await this.tie(begun, namedAfter, judgeNamedAfter);
      const withContent = ({ state }: StoredSplit<Position>): Iterable<FoundFile> =>
        files.withContent(this.kind.keysOf(state.position!, state.isDone));
      await this.tie(begun, withContent, judgeEqual);
    }
    for (const split of begun) this.checkNotReplaced(split);

    // Nothing can be read twice in a split that was not begun, so a weak tie will do.
    const untouched = splits.filter(({ progress }) => progress === 0);
    await this.tie(untouched, (split) => files.at([split.state.name]));
    await this.tie(untouched, (split) => (split.state.isDone || split.isInPlace ? [] : files.namedLike(split.path)));
    for (const split of splits) await this.endIfDuplicate(split);
  }

  private async tie(
    splits: readonly StoredSplit<Position>[],
    candidatesOf: (split: StoredSplit<Position>) => Iterable<FoundFile>,
    judge?: (split: StoredSplit<Position>, file: FoundFile, match: Match<Position>) => Verdict,
  ): Promise<void> {
    for (const split of splits) {
      for (const file of split.outcome ? [] : candidatesOf(split)) {
        const match = await this.matchOf(split, file);
        if (match === undefined || !this.isSame(judge?.(split, file, match) ?? 'same', split, file)) continue;
        this.files.claim(file);
        const position = match.position && { ...match.position, file: file.facts };
        split.outcome = { name: file.name, position, isDone: split.state.isDone && !match.hasMore };
        break;
      }
    }
  }

  private async matchOf(split: StoredSplit<Position>, file: FoundFile): Promise<Match<Position> | undefined> {
    const { position, isDone } = split.state;
    if (file.facts.stamp !== '' && file.facts.stamp === split.facts?.stamp) return { position, hasMore: !isDone };
    if (split.progress === 0) return { position: undefined, hasMore: file.facts.sizeBytes > 0 };
    if (split.differences.has(file)) return undefined;
    const match = await FileContent.of(file.name, this.options.signal, (content) =>
      this.kind.compare(position!, content),
    );
    if (typeof match !== 'string') return match;
    split.differences.set(file, match);
    return undefined;
  }

  private isSame(verdict: Verdict, split: StoredSplit<Position>, file: FoundFile): boolean {
    if (verdict !== 'unsure') return verdict === 'same';
    if (this.options.sameContent !== undefined) return this.options.sameContent === 'skip';
    const source = split.state.name === file.name ? split.path : split.state.name;
    throw new MillraceError(
      `${file.name} holds what the job has already read from ${source}, and may be that file or another with equal rows. ` +
        "If it is the same, set the option sameContent: 'skip'. If its rows are to count too, set sameContent: 'read'.",
    );
  }

  /**
   * A name that leads elsewhere while the old folder is still there means a new file, as in another working folder,
   * unless that file starts as the old one did, as in a copy of the job.
   */
  private checkNotReplaced(split: StoredSplit<Position>): void {
    if (split.outcome !== undefined || split.differences.size === 0) return;
    const paths = split.isInPlace ? [] : [...split.oldPaths, ...(split.hasLostFolder ? split.movedPaths : [])];
    const alike = new Set(this.files.withContent(this.kind.keysOf(split.state.position!, false)));
    const files = [...this.files.at(paths), ...this.files.at(split.movedPaths).filter((each) => alike.has(each))];
    const file = files.find((each) => split.differences.has(each));
    if (file !== undefined) throw changedFile(file.name, split.differences.get(file)!, split.state.isDone);
  }

  /** Another split reads the file that this one would. */
  private async endIfDuplicate(split: StoredSplit<Position>): Promise<void> {
    if (split.outcome !== undefined || split.state.isDone) return;
    const file = this.files.claimedAt(split.path);
    if (file !== undefined && (await this.matchOf(split, file))) split.isDone = true;
  }
}

function isElsewhere(split: StoredSplit<StoredPosition>, file: FoundFile): boolean {
  return split.partition !== file.partition;
}

/** A copy has the longer name, and is no older. Some tools that zip a file keep only the whole seconds of its time. */
function mayBeCopy({ facts: copy }: FoundFile, { path, facts }: StoredSplit<StoredPosition>): boolean {
  const sinceMs = Math.floor((facts?.modifiedMs ?? 0) / 1000) * 1000;
  return copy.path.length > path.length && copy.modifiedMs >= sinceMs;
}

/** The split's name leads to another folder. If a link has been changed, a longer file may only start like the old. */
function judgeMoved(split: StoredSplit<StoredPosition>, { facts }: FoundFile): Verdict {
  const { relativePath, sizeBytes } = split.facts!;
  const isInCopyOfJob = uncompressed(facts.relativePath) === uncompressed(relativePath);
  return isInCopyOfJob || !split.isInPlace || facts.sizeBytes === sizeBytes ? 'same' : 'unsure';
}

/** The split's own file is gone or overwritten, and this one is named as `app.log.1` or `app-old.log` is. */
function judgeNamedAfter(split: StoredSplit<StoredPosition>, { facts }: FoundFile): Verdict {
  const isRotation = baseOf(facts.path) === split.path;
  return isRotation || facts.modifiedMs === split.facts?.modifiedMs ? 'same' : 'unsure';
}

/** The file has another path and another inode. */
function judgeEqual(split: StoredSplit<StoredPosition>, file: FoundFile, { hasMore }: Match<unknown>): Verdict {
  const hasSameName = plainNameOf(split.path) === plainNameOf(file.name);
  const isLonger = split.state.isDone && hasMore;
  if (isElsewhere(split, file)) return 'other';
  if (split.isInPlace) return hasSameName && !isLonger ? 'unsure' : 'other';
  if (split.facts?.modifiedMs === file.facts.modifiedMs && (hasSameName || !isLonger)) return 'same';
  // Version 1 has no time and no inode, so the name is all that there is to go by.
  if (split.facts === undefined && hasSameName) return isLonger ? 'unsure' : 'same';
  return isLonger ? 'other' : 'unsure';
}
