import { basename, dirname, resolve } from 'node:path';
import type { SplitState } from '../../../contracts/connector.js';
import { type FileFacts, idOf } from '../stored/facts.js';
import { exactStatOf, type FoundFile, twinNameOf } from './distinct-files.js';
import type { FileKind, StoredPosition } from './file-kind.js';

/** A split of the checkpoint, while its file is looked for. */
export class StoredSplit<Position extends StoredPosition> {
  /** How much of it was read. */
  readonly progress: number;
  readonly facts: FileFacts | undefined;
  /** Where its file was. Without facts, that is wherever its name leads now. */
  readonly path: string;
  readonly partition: string;
  /** Set once it is known what becomes of the split. */
  outcome: SplitState<Position> | undefined = undefined;
  /** Also set when another split turns out to read its file. */
  isDone: boolean;
  /** The files that turned out not to hold what was read, and how each differs. */
  readonly differences = new Map<FoundFile, string>();

  constructor(
    readonly state: SplitState<Position>,
    kind: FileKind<Position>,
  ) {
    this.progress = state.position === undefined ? 0 : kind.progressOf(state.position);
    this.isDone = state.isDone;
    this.facts = state.position?.file;
    this.path = this.facts?.path ?? resolve(state.name);
    this.partition = kind.partitionOf(state.name) || kind.partitionOf(this.path);
  }

  /** The path of its file, and the one that `gzip` or `gunzip` would have given that. */
  get oldPaths(): string[] {
    return [this.path, twinNameOf(this.path)];
  }

  /** Where its file would be, plain or gzipped, if the job was moved or copied together with its data. */
  get movedPaths(): string[] {
    const names = this.facts ? [this.state.name, this.facts.relativePath] : [];
    return [...names, ...names.map(twinNameOf)];
  }

  /** Whether its file is where it was, as far as is known. */
  get isInPlace(): boolean {
    const stats = exactStatOf(this.path);
    if (!stats?.isFile() || (this.facts !== undefined && this.facts.id !== idOf(stats))) return false;
    return ![...this.differences.keys()].some(({ facts }) => facts.id === idOf(stats));
  }

  get hasLostFolder(): boolean {
    return exactStatOf(dirname(this.path)) === undefined;
  }

  /**
   * The outcome of a split whose file the pattern does not match, under a name that it adds to `taken`. An unfinished
   * split is read on where its file was, or stops the job as missing.
   */
  setAside(taken: Set<string>): SplitState<Position> {
    const { state, path, isDone } = this;
    const isAstray = !isDone && exactStatOf(state.name)?.ino !== exactStatOf(path)?.ino && this.isInPlace;
    let name = taken.has(state.name) || isAstray ? path : state.name;
    for (let count = 2; taken.has(name); count++) name = `${path} (${count})`;
    taken.add(name);
    return { name, position: state.position, isDone };
  }
}

/** A file's name without its folder, the same before and after `gzip`. */
export function plainNameOf(path: string): string {
  return basename(path).replace(/\.gz$/, '');
}
