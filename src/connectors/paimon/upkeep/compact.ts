/** A compaction changes no row, so it commits by itself, and is simply dropped if another has taken its files. */
import type { Contents, Tree } from '../contents.js';
import { MissingFile } from '../folder.js';
import type { Table } from '../table.js';
import { commit, UPKEEP } from '../write/commit.js';
import { countRuns, needsLifting, type Picked, pick } from './pick.js';
import { RecordExpiry } from './record-expiry.js';
import { Rewrite } from './rewrite.js';
import { levelsOf, timeColumnOf } from './settings.js';
import { Concatenation, pickSmallFiles } from './small-files.js';

/** Trees whose work takes little are committed together. */
const BATCH_MS = 1000;

/**
 * - `lift`: level 0, in a table whose readers need that.
 * - `due`: that, and trees with too many runs.
 * - `overdue`: the same, for a writer that has no time to spare.
 * - `expired`: trees that have expired records.
 * - `full`: all, into one run.
 */
export type Goal = 'lift' | 'due' | 'overdue' | 'expired' | 'full';

interface Done {
  readonly tree: Tree;
  readonly picked: Picked;
  readonly rewrite: Rewrite | Concatenation;
  readonly result: Awaited<ReturnType<Rewrite['run']>>;
}

/**
 * Compacts what the table has now until the goal is met, though a writer may go on adding to it. Resolves with how many
 * files it has taken.
 */
export async function compactTable(
  table: Table,
  goal: Goal,
  owns: (tree: Tree) => boolean = () => true,
): Promise<number> {
  let contents = await table.latest();
  const atStart = new Set(contents.files.map(({ _FILE }) => _FILE._FILE_NAME));
  let names = [...contents.trees.values()].filter(owns).map(({ name }) => name);
  let taken = 0;
  while (names.length > 0) {
    const batch: Done[] = [];
    const left: string[] = [];
    const endAt = performance.now() + BATCH_MS;
    while (names.length > 0 && (batch.length === 0 || performance.now() < endAt)) {
      const tree = contents.trees.get(names.pop()!);
      const picked = tree && (await pickFor(table, tree, goal));
      if (tree === undefined || picked === undefined) continue;
      const done = await rewriteTree(table, tree, picked);
      if (done?.result.entries.length === 0) continue;
      if (done !== undefined) batch.push(done);
      left.push(tree.name);
    }
    const committed = await commitAll(table, batch);
    taken += committed.reduce((sum, { picked }) => sum + picked.taken.length, 0);
    contents = left.length > 0 ? await table.latest() : contents;
    const hasOldWork = (name: string): boolean => {
      const done = committed.find(({ tree }) => tree.name === name);
      if (done === undefined || ((goal === 'expired' || goal === 'full') && done.picked.older.length > 0)) return true;
      const files = contents.trees.get(name)?.files ?? [];
      return files.some(({ _FILE }) => _FILE._LEVEL === 0 && atStart.has(_FILE._FILE_NAME));
    };
    names = [...left.filter(hasOldWork), ...names];
  }
  return taken;
}

async function pickFor(table: Table, { files }: Tree, goal: Goal): Promise<Picked | undefined> {
  if (table.schema.isAppendOnly)
    return goal === 'lift' || goal === 'expired' ? undefined : pickSmallFiles(table, files, goal === 'full');
  if (goal === 'full' || (goal === 'expired' && (await hasExpired(table, files)))) return pick(table, files, true);
  if (goal === 'expired') return undefined;
  const mustLift = needsLifting(table) && files.some(({ _FILE }) => _FILE._LEVEL === 0);
  const { trigger, busyTrigger } = levelsOf(table.schema);
  const isDue = goal !== 'lift' && countRuns(files) > (goal === 'due' ? trigger : busyTrigger);
  return mustLift || isDue ? pick(table, files, false) : undefined;
}

async function hasExpired(table: Table, files: Tree['files']): Promise<boolean> {
  const expiry = RecordExpiry.of(table);
  for (const file of expiry ? files : []) if (await expiry!.mayConcern(file)) return true;
  return false;
}

/** Undefined if another compaction has got there first, and its files have since expired. */
async function rewriteTree(table: Table, tree: Tree, picked: Picked): Promise<Done | undefined> {
  const rewrite = new (table.schema.isAppendOnly ? Concatenation : Rewrite)(table, tree, picked);
  try {
    return { tree, picked, rewrite, result: await rewrite.run() };
  } catch (error) {
    await rewrite.discard();
    const contents = error instanceof MissingFile ? await table.latest() : undefined;
    if (contents === undefined || tree.files.every((file) => contents.has(file))) throw error;
    return undefined;
  }
}

async function commitAll(table: Table, batch: readonly Done[]): Promise<readonly Done[]> {
  let fitting = batch;
  if (batch.length === 0) return batch;
  await commit(table, UPKEEP, (contents) => {
    fitting = fitting.filter((done) => stillFits(done, contents));
    const entries = fitting.flatMap(({ result }) => result.entries);
    const changelog = fitting.flatMap(({ result }) => result.changelog);
    const expiresRecords = timeColumnOf(table.schema) !== undefined;
    return fitting.length === 0 ? undefined : { kind: 'COMPACT', entries, changelog, expiresRecords };
  });
  for (const done of batch) if (!fitting.includes(done)) await done.rewrite.discard();
  return fitting;
}

/** All that it took is still there, and only level 0 has got anything that it did not see. */
function stillFits({ tree, picked }: Done, contents: Contents): boolean {
  const above = ({ files }: Pick<Tree, 'files'>): number => files.filter(({ _FILE }) => _FILE._LEVEL > 0).length;
  const now = contents.trees.get(tree.name);
  return (
    now !== undefined &&
    above(now) === above(tree) &&
    [...picked.taken, ...picked.older].every((file) => contents.has(file))
  );
}
