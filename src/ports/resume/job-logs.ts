import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { syncFolder } from '../../base/disk.js';
import { placed } from '../../base/errors.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { snapshotOf } from '../../checkpoint/stored/snapshot.js';
import { type LogExtent, preparedFilesIn } from '../../contracts/internal/host.js';
import { FolderStore } from '../../objects/folder.js';
import { writeFile } from '../../objects/store.js';
import { isHostLogged } from '../../plan/logical.js';
import { HostLog } from '../stored/host-log.js';
import { type LogRecord, readLedger, trackLog, writeLedger } from '../stored/ledger.js';
import {
  hasBegun,
  historiesIn,
  type LogsPlace,
  logFolderOf,
  NOT_BEGUN,
  placeInJob,
  portOf,
  saveLog,
} from '../stored/log-folders.js';
import type { StorageNote, StorageNotes } from '../stored/storage-notes.js';
import { endedAt, hasTerm, type Term, withTerm } from '../stored/terms.js';
import { chooseLogs, type LogStart } from './choose-logs.js';
import type { LogDecision } from './decisions.js';
import { layOut } from './lay-out.js';

/** Far more than an output can commit. */
const IDS_PER_MS = 100;

export interface Beginning extends Pick<LogStart, 'restored' | 'isNewHistory' | 'discard'> {
  /** Makes that checkpoint the job's latest. */
  begin(): Promise<void>;
}

type Opening = Beginning & LogStart & { warn(message: string): void };

interface Entry {
  /** A removed output has only the extent that it ended with, so that its ids go on from there if it comes back. */
  readonly extent: LogExtent;
  readonly terms: readonly Term[];
}

/** The host logs of one run of a job, and the records that show a later run what they held. */
export class JobLogs {
  /** These two are by the name of the log's folder. */
  readonly logs = new Map<string, HostLog>();
  private readonly entries = new Map<string, Entry>();
  private readonly ledgerClosers: (() => Promise<void>)[] = [];
  private readonly term = randomUUID();
  private lastClosed: StorageNote | undefined;

  private constructor(
    private readonly place: LogsPlace,
    private readonly notes: StorageNotes,
  ) {}

  /** A refusal changes nothing. No log is deleted before `begin`, and those of a new history are there by then. */
  static async open(opening: Opening): Promise<JobLogs> {
    const decisions = await chooseLogs(opening);
    const logs = new JobLogs(placeInJob(opening.root, opening.restored.run), opening.notes);
    await logs.begin(decisions, opening).catch(async (error: unknown) => {
      await logs.closeLedgers();
      throw error;
    });
    return logs;
  }

  /** `close` has recorded the logs as they stand. */
  get isRecorded(): boolean {
    return isDeepStrictEqual(this.noteOf(true), this.lastClosed);
  }

  /** How far each log reaches once that checkpoint has been committed. */
  extentsAt({ steps }: Manifest): Map<string, LogExtent> {
    return new Map(
      [...this.logs].map(([name, { start, end }]) => {
        const prepared = preparedFilesIn(snapshotOf(steps, 'sink', portOf(name).id)?.prepared ?? []);
        return [name, { start, end: prepared.reduce((sum, { batches }) => sum + batches, end) }];
      }),
    );
  }

  /** Copies a log into a savepoint's folder. It must not change meanwhile. */
  async copyTo(savepoint: string, name: string): Promise<void> {
    await saveLog(this.place, name, this.recordOf(name, true), savepoint);
  }

  /**
   * Records that nothing more is added to the logs. Call it again once more batches have been acknowledged. It does
   * nothing if another run has had the folder since.
   */
  async close(): Promise<void> {
    await this.closeLedgers();
    const note = this.noteOf(true);
    const [first] = note.logs.keys();
    if (first === undefined) return;
    const stored = await readLedger(this.place.ledgers, first);
    if (stored === undefined || !hasTerm(stored.terms.slice(-1), this.term)) return;
    await this.writeLedgers(note);
    await this.notes.write('closed', note);
    this.lastClosed = note;
  }

  private async begin(decisions: ReadonlyMap<string, LogDecision>, opening: Opening): Promise<void> {
    const { place } = this;
    const wanted = opening.plan.steps.filter(isHostLogged).map(logFolderOf);
    if (opening.isNewHistory && decisions.size > 0) {
      await writeFile(await FolderStore.open(place.logs), NOT_BEGUN, async () => {});
    }
    for (const [name, decision] of decisions) {
      const { kind, id } = portOf(name);
      const { end, terms } = decision.log;
      if (wanted.includes(name)) {
        await this.openLog(name, decision).catch((error: unknown) => {
          throw placed(error, { step: id });
        });
      } else if (kind === 'output') {
        this.entries.set(name, { extent: { start: end, end }, terms: withTerm(terms, this.term, end) });
      }
    }
    const note = this.noteOf(false);
    await this.writeLedgers(note);
    await opening.begin();

    if (!hasBegun(place)) await rm(join(place.logs, NOT_BEGUN)).then(() => syncFolder(place.logs));
    if (decisions.size > 0) await this.notes.write('opened', note);
    await this.removeUnwanted([...decisions.keys()], opening.root);
    for (const [name, log] of this.logs) this.ledgerClosers.push(await trackLog(join(place.ledgers, name), log));
    for (const [name, { loss, warning }] of decisions) {
      const { id } = portOf(name);
      if (loss !== undefined) opening.warn(`${id}: A loss was accepted, as asked. ${loss.problem}`);
      if (warning !== undefined) opening.warn(`${id}: ${warning}`);
    }
  }

  private async openLog(name: string, { log: chosen, seenEnd }: LogDecision): Promise<void> {
    const path = join(this.place.logs, name);
    const isInput = portOf(name).kind === 'input';
    // A host would take a new batch for a repeat if it had an id that the host has seen.
    const jumps = !isInput && seenEnd !== undefined;
    const end = jumps ? Math.max(chosen.end, seenEnd, Date.now() * IDS_PER_MS) : chosen.end;
    await layOut(path, chosen, isInput);
    const log = await HostLog.open(path, isInput);
    await log.skipTo(end);
    this.logs.set(name, log);
    this.entries.set(name, { extent: log, terms: withTerm(chosen.terms, this.term, log.end) });
  }

  private async removeUnwanted(names: readonly string[], root: string): Promise<void> {
    const { run, logs, ledgers } = this.place;
    const others = (await historiesIn(root)).filter((other) => other.run !== run);
    const unwanted = [
      ...names.filter((name) => !this.logs.has(name)).map((name) => join(logs, name)),
      ...names.filter((name) => !this.entries.has(name)).map((name) => join(ledgers, name)),
      ...others.flatMap((other) => [other.ledgers, other.logs]),
    ];
    for (const path of unwanted) await rm(path, { recursive: true, force: true });
  }

  private recordOf(name: string, isClosed: boolean): LogRecord {
    const { extent, terms } = this.entries.get(name)!;
    const { start, end } = extent;
    return { start, end, terms: endedAt(terms, end), isClosed: isClosed || !this.logs.has(name) };
  }

  private noteOf(isClosed: boolean): StorageNote {
    const logs = new Map([...this.entries.keys()].map((name) => [name, this.recordOf(name, isClosed)]));
    return { run: this.place.run, term: this.term, logs };
  }

  private async writeLedgers({ logs }: StorageNote): Promise<void> {
    if (logs.size === 0) return;
    const folder = await FolderStore.open(this.place.ledgers);
    for (const [name, record] of logs) await writeLedger(folder, name, record);
  }

  private async closeLedgers(): Promise<void> {
    await Promise.all(this.ledgerClosers.splice(0).map((close) => close()));
  }
}
