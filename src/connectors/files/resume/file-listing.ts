/** The splits of a source that reads the files of a pattern: those of the checkpoint as they are now, and new ones. */
import { fstatSync } from 'node:fs';
import { resolve } from 'node:path';
import { checkChoice } from '../../../base/check.js';
import type { ConnectorContext, SplitState } from '../../../contracts/connector.js';
import { isStandardInput, listFiles, matchFiles, STANDARD_INPUT } from '../list-files.js';
import { idOf } from '../stored/facts.js';
import { distinctFiles, exactStatOf, inodeAt } from './distinct-files.js';
import type { FileKind, StoredPosition } from './file-kind.js';
import { FileSearch, type SameContentOption } from './file-search.js';
import { StoredSplit } from './stored-split.js';

/** A shell gives `<(command)` whichever descriptor is free. */
const DESCRIPTOR = /^\/(?:dev|proc\/\w+)\/fd\/\d+$/;

export class FileListing<Position extends StoredPosition> {
  /** The names that `reconcile` found, by step, since one source may serve several steps. */
  private readonly listed = new Map<string, string[]>();
  private readonly endedPipes = new Set<string>();

  constructor(
    private readonly glob: string,
    private readonly kind: FileKind<Position>,
    private readonly options: SameContentOption,
  ) {
    checkChoice('The sameContent option', options.sameContent, ['skip', 'read']);
  }

  async reconcile(
    stored: readonly SplitState<Position>[],
    { step, signal }: ConnectorContext,
  ): Promise<SplitState<Position>[]> {
    const { kind } = this;
    const splits = stored.map((state) => new StoredSplit(state, kind));
    const names = this.namesFor(splits);
    const earlier = splits.flatMap(({ facts }) => facts ?? []);
    const { files, others } = await distinctFiles(names, { signal, partitionOf: kind.partitionOf, earlier });
    this.endedPipes.clear();
    for (const name of others) this.reopenPipe(name, splits);
    await new FileSearch(files, kind, { ...this.options, signal }).run(splits);

    const taken = new Set([...files.map(({ name }) => name), ...others]);
    const distinctNames = names.filter((name) => taken.has(name));
    this.listed.set(step, distinctNames);
    return splits.map((split) => split.outcome ?? split.setAside(taken));
  }

  splits({ step }: ConnectorContext): string[] {
    const names = this.listed.get(step) ?? listFiles(this.glob);
    this.listed.delete(step);
    return names;
  }

  /** Whether an earlier run read the pipe to its end. */
  hasEnded(pipe: string): boolean {
    return this.endedPipes.has(pipe);
  }

  /** No match is a mistake in the pattern, unless it used to match a file that has been finished and removed. */
  private namesFor(splits: readonly StoredSplit<Position>[]): string[] {
    const names = isStandardInput(this.glob) ? [] : matchFiles(this.glob);
    if (names.length > 0) return names;
    const literals = resolve(this.glob).split(/[*?[\]{}()!]/);
    const [start, end] = [literals[0]!, literals.at(-1)!];
    const wasMatched = ({ state, path }: StoredSplit<Position>): boolean => {
      const name = resolve(state.name);
      const fits = literals.length === 1 ? name === start : name.startsWith(start) && name.endsWith(end);
      return state.isDone && fits && exactStatOf(path) === undefined;
    };
    return !isStandardInput(this.glob) && splits.some(wasMatched) ? [] : listFiles(this.glob);
  }

  /** Only reading a pipe shows whether it brings the same bytes as before. */
  private reopenPipe(name: string, splits: readonly StoredSplit<Position>[]): void {
    const open = splits.filter(({ outcome }) => outcome === undefined);
    const pipe = pipeOf(name);
    const redirectedId = name === STANDARD_INPUT ? idOf(fstatSync(0, { bigint: true })) : '';
    const split =
      open.find(({ state }) => state.name === name) ??
      open.find(({ state, facts }) => facts === undefined && pipeOf(state.name) === pipe) ??
      open.find(({ facts }) => facts?.id === redirectedId);
    if (split === undefined) return;
    if (split.state.isDone) this.endedPipes.add(name);
    split.outcome = { name, position: split.state.position, isDone: false };
  }
}

/** Gives one key for all names of one pipe. */
function pipeOf(name: string): string {
  return DESCRIPTOR.test(name) ? STANDARD_INPUT : (inodeAt(name) ?? name);
}
