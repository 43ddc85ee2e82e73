/** Commits a job's kept tables with their checkpoint labels, and tells a job that starts what they hold. */

import { MillraceError } from '../../../base/errors.js';
import type { ConnectorContext, SinkWriter } from '../../../contracts/connector.js';
import type {
  Keeper,
  KeptChange,
  KeptRestore,
  KeptRow,
  KeptStart,
  KeptTable,
} from '../../../contracts/internal/external-table.js';
import { decodeValue, encodeValue } from '../../../data/stored/value.js';
import { Contents } from '../contents.js';
import type { Declaration } from '../declaration.js';
import { removalOf } from '../format/manifest-records.js';
import { scanTree } from '../read/scan.js';
import {
  type Agreement,
  agreementOf,
  type CheckpointLabel,
  findLabel,
  labelText,
  noteKept,
  type Standing,
  wasKept,
} from '../stored/checkpoint-labels.js';
import { checkStillThere, type PreparedFiles, unpackFiles } from '../stored/prepared.js';
import type { Table } from '../table.js';
import { compactAtEnd } from '../upkeep/background.js';
import { Append } from '../write/append.js';
import { commit } from '../write/commit.js';
import { Intake } from '../write/intake.js';
import { openToWrite } from '../write/sink.js';
import { TableWriter } from '../write/writer.js';
import { KeptRows } from './kept-rows.js';

/** What checkpoints store. The first worker prepares one for every table, with files or without. */
interface PreparedTable {
  readonly table: string;
  readonly files: PreparedFiles | undefined;
  readonly claim?: Claim;
}

interface Claim {
  /** The id of the label to commit, under its stored name, and of the one that the table must have until then. */
  readonly mark: string;
  readonly follows: string | null;
  /** The files take the place of all that the table has. */
  readonly rewrites: boolean;
}

interface Member {
  readonly id: string;
  readonly table: Table;
  readonly rows: KeptRows;
  readonly intake: Intake;
  follows: string | null;
  rewrites: boolean;
}

export class PaimonKeeper implements Keeper {
  readonly guarantee = 'exactly-once';
  /** The kept tables by id, in commit order. */
  private members = new Map<string, Member>();
  private opening: Promise<void> | undefined;
  private isRunning = false;

  constructor(private readonly tables: readonly (readonly [KeptTable, Declaration])[]) {}

  readonly route = (change: KeptChange): number => {
    const { rows, intake } = this.members.get(change.table)!;
    rows.checkComesBack(change.row as Record<string, unknown>);
    const place = intake.placeOf(rows.tupleOf(change));
    return typeof place === 'string' ? rows.refuse(place, change.row) : place;
  };

  async findPositions(context: ConnectorContext): ReturnType<Keeper['findPositions']> {
    const standings = await this.standings(context);
    const { id, snapshots } = await this.agreed(standings);
    for (const [i, { table }] of standings.entries()) {
      const label = id === null ? undefined : await findLabel(table, snapshots[i]);
      if (label?.id !== id) continue;
      const steps = decodeValue(Buffer.from(label.positions, 'base64'));
      return { steps, digest: label.digest, location: table.location };
    }
    if (id === null) return undefined;
    throw disagreement(standings);
  }

  async startOf(id: string, restored: KeptRestore, context: ConnectorContext): Promise<KeptStart> {
    const standings = await this.standings(context);
    const at = standings.findIndex((standing) => standing.id === id);
    const { latest, label } = standings[at]!;
    const member = this.members.get(id)!;
    member.follows = label?.id ?? null;
    if (restored.hasState) {
      member.rewrites =
        restored.isMigrated || label === undefined || claimOf(restored.prepared as PreparedTable[], id) === undefined;
      return { rewrites: member.rewrites };
    }
    const snapshot = restored.hasCheckpoint ? latest : (await this.agreed(standings)).snapshots[at]!;
    member.rewrites = snapshot !== latest;
    return { rows: rowsOf(member, snapshot), rewrites: member.rewrites };
  }

  async open(context: ConnectorContext): Promise<SinkWriter<KeptChange, PreparedTable[]>> {
    const { members } = this;
    const own = { ...context, bufferBytes: context.bufferBytes / members.size };
    const writers = new Map([...members].map(([id, { table }]) => [id, new TableWriter(table, own, 0)]));
    this.isRunning = true;
    return {
      write(changes) {
        for (const change of changes) writers.get(change.table)!.add(members.get(change.table)!.rows.tupleOf(change));
        const flushes = [...writers.values()].flatMap((writer) => writer.makeRoom() ?? []);
        return flushes.length === 0 ? undefined : Promise.all(flushes).then(() => {});
      },
      async prepare(checkpoint) {
        const prepared = [...members.values()].map(async ({ id, follows, rewrites }) => ({
          table: id,
          files: await writers.get(id)!.prepare(),
          ...(context.worker === 0 && { claim: { mark: `${context.run}-${checkpoint}`, follows, rewrites } }),
        }));
        return Promise.all(prepared);
      },
      close: () => Promise.all([...writers.values()].map((writer) => writer.close())).then(() => {}),
    };
  }

  async commitAll(all: readonly unknown[], context: Parameters<Keeper['commitAll']>[1]): Promise<void> {
    const prepared = all.flat() as PreparedTable[];
    const standings = (await this.standings(context)).filter(({ id }) => claimOf(prepared, id));
    if (standings.length === 0) return;
    const { steps, digest } = context.positions!;
    for (const { table } of standings) await table.snapshots.checkPublishedStand();
    const isNews = ({ id, label }: Standing): boolean =>
      label?.digest !== digest ||
      label.id !== standings[0]!.label?.id ||
      label.tables.length !== standings.length ||
      prepared.some(({ table, files, claim }) => table === id && (files !== undefined || claim?.rewrites));
    const agreement = agreementOf(standings);
    const positions = Buffer.from(encodeValue(steps)).toString('base64');
    const commits = standings.some(isNews);
    for (const [i, standing] of standings.entries()) {
      const previous = agreement ? { id: agreement.id, snapshot: agreement.snapshots[i]! } : null;
      const label = { tables: standings.map(({ id }) => id), positions, digest, previous };
      if (this.isDue(standing.table, standing.label, claimOf(prepared, standing.id)!) && commits)
        await this.commitOne(standing, prepared, label, context);
    }
    if (context.isLast) for (const { table } of standings) await compactAtEnd(table);
  }

  /** A table with no label where one was expected is new, and the start that follows rewrites it. */
  private isDue(table: Table, label: CheckpointLabel | undefined, claim: Claim): boolean {
    if ((label?.id ?? null) === claim.follows) return true;
    if (label?.id === claim.mark || (label === undefined && !this.isRunning)) return false;
    throw new MillraceError(
      `The table ${table.location} is no longer as this job's checkpoint left it: another run has kept its rows there ` +
        "since. Stop that one. To go on from the table, start without the job's folder; to overwrite it, from a savepoint.",
    );
  }

  private async commitOne(
    { id, table, label: former }: Standing,
    prepared: readonly PreparedTable[],
    label: Omit<CheckpointLabel, 'version' | 'id'>,
    { run }: ConnectorContext,
  ): Promise<void> {
    const claim = claimOf(prepared, id)!;
    const written = await unpackFiles(prepared.flatMap((each) => (each.table === id && each.files) || []));
    if (!this.isRunning) await checkStillThere(table, written);
    if (former === undefined) await noteKept(table);
    const append = new Append(table, written);
    const author = { user: `millrace-${run}-kept`, identifier: Number(claim.mark.split('-').at(-1)) };
    const text = labelText({ id: claim.mark, ...label });
    await commit(table, author, async (contents, failedTries) => {
      if (!this.isDue(table, await findLabel(table, contents.id), claim)) return undefined;
      if (!claim.rewrites) return { ...(await append.onTopOf(contents, failedTries)), label: text };
      const { entries, index = table.schema.isDynamic ? [] : undefined } = await append.onTopOf(
        Contents.EMPTY,
        failedTries,
      );
      return { kind: 'OVERWRITE', entries: [...contents.files.map(removalOf), ...entries], index, label: text };
    });
    await append.discardOriginals();
    Object.assign(this.members.get(id)!, { follows: claim.mark, rewrites: false });
  }

  private async standings(context: ConnectorContext): Promise<Standing[]> {
    this.opening ??= this.openTables(context);
    await this.opening;
    const standings = [...this.members.values()].map(async ({ id, table }) => {
      const latest = await table.snapshots.latestId();
      return { id, table, latest, label: await findLabel(table, latest) };
    });
    return Promise.all(standings);
  }

  private async openTables({ signal }: ConnectorContext): Promise<void> {
    for (const [kept, declaration] of this.tables.toSorted(([a], [b]) => (a.id < b.id ? -1 : 1))) {
      const opened = await openToWrite(declaration, signal, kept.key);
      const { table } = opened;
      const parts = { rows: new KeptRows(kept, opened), intake: new Intake(table, opened.rows) };
      this.members.set(kept.id, { id: kept.id, table, ...parts, follows: null, rewrites: false });
    }
  }

  private async agreed(standings: readonly Standing[]): Promise<Agreement> {
    for (const { table, label } of standings) {
      if (label !== undefined || (await table.snapshots.earliestId()) <= 1 || !(await wasKept(table))) continue;
      throw new MillraceError(
        `The snapshots that said how far the job had read have expired from the table ${table.location}, after other ` +
          "writers' commits. Restore the job's folder or a savepoint, or delete the table to start again.",
      );
    }
    const agreement = agreementOf(standings);
    if (agreement === undefined) throw disagreement(standings);
    return agreement;
  }
}

/** Finds the table's last claim, since the checkpoints before it may have failed. */
function claimOf(prepared: readonly (PreparedTable | PreparedTable[])[], id: string): Claim | undefined {
  return prepared.flat().findLast(({ table, claim }) => table === id && claim !== undefined)?.claim;
}

function disagreement(standings: readonly Standing[]): MillraceError {
  return new MillraceError(
    `The job has no checkpoint, and its kept tables are not of one moment: ${standings.map(({ table }) => table.location).join(', ')}. ` +
      "One was deleted, replaced, or kept by another job. Restore it, restore the job's folder, or delete them all to start again.",
  );
}

async function* rowsOf({ table, rows }: Member, snapshot: number): AsyncGenerator<KeptRow[]> {
  for (const { files } of (await table.contentsAt(snapshot)).trees.values()) {
    for await (const tuples of scanTree(table, files)) yield tuples.map((tuple) => rows.keptRowOf(tuple));
  }
}
