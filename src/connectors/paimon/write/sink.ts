/** Each worker writes the files of its own buckets, and one snapshot commits those of all. */
import { createHash } from 'node:crypto';
import { MillraceError, show } from '../../../base/errors.js';
import type { ConnectorContext, Sink, SinkWriter } from '../../../contracts/connector.js';
import type { Contents } from '../contents.js';
import type { Declaration, Opened } from '../declaration.js';
import { MissingFile } from '../folder.js';
import { checkStillThere, type PreparedFiles, unpackFiles } from '../stored/prepared.js';
import { checkReceipt, readReceipt, writeReceipt } from '../stored/receipts.js';
import type { Table } from '../table.js';
import { compactAtEnd } from '../upkeep/background.js';
import { Append } from './append.js';
import { commit } from './commit.js';
import { Intake } from './intake.js';
import { checkCopies, checkDeclaresEnough } from './writable.js';
import { TableWriter } from './writer.js';

interface PreparedCommit extends PreparedFiles {
  /** The snapshot's `commitUser` and `commitIdentifier`. */
  readonly user: string;
  readonly checkpoint: number;
  /** The id of a snapshot from before the commit, where a restart's search for that commit ends. */
  readonly after: number;
}

/** `copiedKey` is the key of the job's table, if the Paimon table is to hold a copy of one. */
export async function openToWrite(
  declaration: Declaration,
  signal: AbortSignal,
  copiedKey?: readonly string[],
): Promise<Opened> {
  const opened = await declaration.openToCommit(signal, true);
  declaration.about(() => checkDeclaresEnough(opened.table, opened.rows));
  if (copiedKey !== undefined) declaration.about(() => checkCopies(opened.table.schema, copiedKey));
  return opened;
}

export class PaimonSink implements Sink<unknown, PreparedCommit> {
  readonly guarantee = 'exactly-once';
  private intake!: Intake;
  /** `open` sets this, so a commit that finds it unset belongs to a restart. */
  private table: Table | undefined;

  constructor(
    private readonly declaration: Declaration,
    readonly commitEveryMs: number,
    private readonly copiedKey?: readonly string[],
  ) {
    declaration.isWritten = true;
  }

  /** What the program does not declare is checked when the table is opened. */
  readonly forTable = (key: readonly string[]): PaimonSink => {
    const { declaration } = this;
    declaration.about(() => declaration.schema && checkCopies(declaration.schema, key));
    return new PaimonSink(declaration, this.commitEveryMs, key);
  };

  readonly route = (record: unknown): number | string => this.intake.placeOf(this.intake.tupleOf(record));

  async open(context: ConnectorContext): Promise<SinkWriter<unknown, PreparedCommit>> {
    const { table, rows } = await openToWrite(this.declaration, context.signal, this.copiedKey);
    const intake = new Intake(table, rows, (context.worker + 0.5) / context.workers);
    const user = userOf(context);
    if (context.worker === 0) await checkReceipt(table, user);
    const writer = new TableWriter(table, context, this.commitEveryMs);
    this.table = table;
    this.intake = intake;
    return {
      write(records) {
        for (const record of records) {
          const tuple = intake.tupleOf(record);
          // It was on its way when the job or the table changed.
          if (typeof tuple === 'string') throw new MillraceError(tuple, { record: show(record) });
          if (!intake.isIgnored(tuple)) writer.add(tuple);
        }
        return writer.makeRoom();
      },
      async prepare(checkpoint) {
        const files = await writer.prepare();
        return files && { ...files, user, checkpoint, after: await table.snapshots.latestId() };
      },
      close: () => writer.close(),
    };
  }

  async commitAll(
    all: readonly PreparedCommit[],
    context: ConnectorContext & { readonly isLast: boolean },
  ): Promise<void> {
    const isRestart = this.table?.signal !== context.signal;
    const table = isRestart ? (await openToWrite(this.declaration, context.signal)).table : this.table!;
    if (isRestart && all.length > 0) await checkReceipt(table, userOf(context));
    const done = isRestart && all.length > 0 ? await lastCommitOf(table, all) : -1;
    const prepared = all.filter(({ checkpoint }) => checkpoint > done);
    if (prepared.length > 0) {
      const written = await unpackFiles(prepared);
      if (isRestart) await checkStillThere(table, written);
      const append = new Append(table, written);
      const author = { user: prepared[0]!.user, identifier: lastCheckpointIn(prepared) };
      await commit(table, author, (contents, failedTries) => append.onTopOf(contents, failedTries));
      await writeReceipt(table, author.user, author.identifier);
      await append.discardOriginals();
    }
    if (context.isLast) await compactAtEnd(table);
    if (context.isLast || prepared.length === 0) await table.snapshots.checkPublishedStand();
  }
}

function userOf({ run, step }: ConnectorContext): string {
  return `millrace-${run}-${createHash('sha256').update(step, 'utf16le').digest('hex').slice(0, 16)}`;
}

function lastCheckpointIn(prepared: readonly PreparedCommit[]): number {
  return prepared.reduce((last, { checkpoint }) => Math.max(last, checkpoint), 0);
}

/** The highest checkpoint whose output is in the table, as far as it concerns `prepared`. */
async function lastCommitOf(table: Table, prepared: readonly PreparedCommit[]): Promise<number> {
  const { user } = prepared[0]!;
  const after = prepared.reduce((least, each) => Math.min(least, each.after), Infinity);
  const latest = await table.snapshots.latestId();
  for await (const { commitUser, commitIdentifier } of table.snapshots.back(latest, after + 1)) {
    if (commitUser !== user) continue;
    await writeReceipt(table, user, commitIdentifier);
    return commitIdentifier;
  }
  // If the commit's snapshot has expired and it left no receipt, its files are in the earliest one, or are gone.
  const identifier = await readReceipt(table, user);
  const earliest = await table.snapshots.earliestId();
  if (earliest <= after + 1 || identifier >= lastCheckpointIn(prepared)) return identifier;
  const names = new Set((await firstWhole(table, earliest)).files.map(({ _FILE }) => _FILE._FILE_NAME));
  const { files } = await unpackFiles(prepared.filter(({ checkpoint }) => checkpoint > identifier));
  return files.some(({ _FILE }) => names.has(_FILE._FILE_NAME)) ? Infinity : identifier;
}

/** An expiry that is under way, or was cut off, leaves snapshots whose manifests have gone. */
async function firstWhole(table: Table, from: number): Promise<Contents> {
  for (let id = from; ; id++) {
    try {
      return await table.contentsAt(id);
    } catch (error) {
      if (!(error instanceof MissingFile) || id >= (await table.snapshots.latestId())) throw error;
    }
  }
}
