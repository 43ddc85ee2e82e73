import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Manifest } from '../../checkpoint/manifest.js';
import { pushedPositionsIn, snapshotOf } from '../../checkpoint/snapshot.js';
import { MillraceError, placed, show } from '../../core/errors.js';
import type { HostLink } from '../../core/host.js';
import { isHostLogged, type Plan, type Step } from '../../core/plan.js';
import type { JobFolder } from '../job-folder.js';
import type { Settings } from '../options.js';
import type { StatusBoard } from '../status.js';
import { Condition, Turns } from '../waiting.js';
import { type Epochs, HostInput } from './host-input.js';
import { HostLog, LOG_FILE } from './host-log.js';
import { type Aftermath, HostOutput } from './host-output.js';
import { copyLog, copyLogs, logFolderOf, namesIn, orphansIn, otherRunsIn, PORTS_FOLDER } from './log-folders.js';
import { pushCheckOf } from './push-check.js';
import { Queries } from './queries.js';
import { tablePortOf } from './table-port.js';
import type { Receipt } from './types.js';

/** Far more than an output can commit. */
const IDS_PER_MS = 100;

/** A job's inputs, outputs and tables, on the main thread. They outlast its restarts. */
export class HostPorts {
  private readonly inputs = new Map<string, HostInput>();
  private readonly outputs = new Map<string, HostOutput>();
  private readonly queries = new Queries();
  private readonly epochs: Epochs = { current: 1, changed: new Condition() };
  private readonly steps: Step[];
  private isOpen = false;
  private isStopping = false;
  private isDisposed = false;
  /** For all that uses the folder once the job has ended. */
  private readonly afterwards = new Turns();

  readonly link: HostLink = {
    readInput: (id, from, epoch) => this.inputs.get(id)!.read(from, epoch),
    writeOutput: (id, worker, batch) => this.outputs.get(id)!.write(worker, batch),
    roomInOutput: (id) => this.outputs.get(id)!.room(),
    prepareOutput: (id, worker) => this.outputs.get(id)!.prepare(worker),
    commitOutput: (id, files) => this.outputs.get(id)!.commit(files),
    abandonOutput: (id) => this.outputs.get(id)!.abandon(),
  };

  constructor(
    private readonly plan: Plan,
    private readonly settings: Settings,
    private readonly folder: JobFolder,
    private readonly board: StatusBoard,
  ) {
    this.steps = plan.steps.filter(isHostLogged);
  }

  /**
   * Opens the logs that go with the checkpoint, at the first attempt. `begin` makes that checkpoint the job's latest:
   * nothing is deleted before, and the logs of a new history are there by then.
   */
  async open(restored: Manifest, isNewHistory: boolean, begin: () => Promise<void>): Promise<void> {
    if (this.isOpen) return begin();
    const { from, discard } = this.settings;
    const root = join(this.folder.root, PORTS_FOLDER);
    const own = join(root, restored.run);
    const former = from === undefined ? restored.formerRun && join(root, restored.formerRun) : join(from, PORTS_FOLDER);
    if (isNewHistory && former) await copyLogs(former, own);
    const isFromSavepoint = isNewHistory && from !== undefined;
    const orphans = await orphansIn(own, this.steps, discard);
    for (const step of this.steps) {
      await this.openLog(step, join(own, logFolderOf(step)), restored, isFromSavepoint).catch((error: unknown) => {
        throw placed(error, { step: step.id });
      });
    }
    await begin();
    const others = await otherRunsIn(root, restored.run);
    for (const unwanted of [...orphans, ...others]) await rm(unwanted, { recursive: true });
    if (isFromSavepoint && others.length > 0) {
      this.board.warn(
        "The savepoint's logs have replaced the folder's, so any pushes and batches that came after it are gone.",
      );
    }
    this.isOpen = true;
  }

  /** `app.ports`. */
  get named(): Record<string, unknown> {
    const named = {};
    for (const [name, step] of this.plan.ports ?? []) {
      const get = (): never => {
        throw new MillraceError(
          `Only inputs, outputs and tables reach the host, and ${show(name)} is none. For a stream, return its output(id).`,
        );
      };
      Object.defineProperty(named, name, step === undefined ? { get } : { value: this.portOf(step), enumerable: true });
    }
    return named;
  }

  attach(workers: Parameters<Queries['attach']>[0]): void {
    this.queries.attach(workers, this.epochs.current);
  }

  detach(): void {
    this.queries.detach();
  }

  /** The workers of an attempt have ended. */
  rewind(): void {
    for (const input of this.inputs.values()) input.rewind();
  }

  get isOutputFull(): boolean {
    return [...this.outputs.values()].some((output) => output.isFull);
  }

  /** While they are not limited, outputs take all that they are given. */
  limitOutputs(isLimited: boolean): void {
    for (const output of this.outputs.values()) output.limit(isLimited && !this.isStopping);
  }

  /** Drops what lies before the positions of the oldest retained checkpoint. A failure only leaves that to the next. */
  trimInputs(positions: ReadonlyMap<string, number>): void {
    for (const [id, { log, turns }] of this.inputs) {
      const position = positions.get(id) ?? 0;
      if (log.freesFileAt(position)) turns.take(() => log.trim(position)).catch(() => {});
    }
  }

  /** Copies the logs into a savepoint's folder. */
  async copyTo(savepoint: string): Promise<void> {
    for (const step of this.steps) {
      const { log, turns } = this.inputs.get(step.id) ?? this.outputs.get(step.id)!;
      await turns.take(() => copyLog(log.path, join(savepoint, PORTS_FOLDER, logFolderOf(step))));
    }
  }

  /** Takes no more pushes. Unless the job has no inputs, it returns what resolves once all earlier ones have been read. */
  stop(): Promise<void> | undefined {
    this.isStopping = true;
    this.limitOutputs(false);
    const inputs = [...this.inputs];
    for (const [step, input] of inputs) {
      input.refuse(new MillraceError('The job has been stopped, and takes no more records.', { step })).catch(() => {});
    }
    return inputs.length === 0 ? undefined : this.epochs.changed.until(() => inputs.every(([, input]) => input.isRead));
  }

  /** The job has ended. This releases its folder, though a temporary one stays until its outputs have been read. */
  async close(failure: unknown): Promise<void> {
    const { folder } = this;
    const problem = failure === undefined ? 'The job has ended.' : `The job has failed. ${placed(failure, {}).problem}`;
    const refusal = new MillraceError(problem, {}, failure === undefined ? undefined : { cause: failure });
    this.queries.refuse(refusal);
    const aftermath: Aftermath = {
      failure,
      revisit: (work) => this.afterwards.take(() => folder.revisit(work)),
      readerLeft: () => this.removeIfUnwanted(),
    };
    await this.afterwards.take(async () => {
      await Promise.allSettled([
        ...[...this.inputs.values()].map((input) => input.refuse(refusal)),
        ...[...this.outputs.values()].map((output) => output.close(aftermath)),
      ]);
      await folder.release();
    });
    await this.removeIfUnwanted();
  }

  /** After `close`: no new reader of an output is to come. */
  dispose(): Promise<void> {
    this.isDisposed = true;
    return this.removeIfUnwanted();
  }

  private removeIfUnwanted(): Promise<void> {
    return this.afterwards.take(async () => {
      const outputs = [...this.outputs.values()];
      if (outputs.every((output) => output.isDrained || (this.isDisposed && !output.isBeingRead)))
        await this.folder.remove();
    });
  }

  private async openLog(step: Step, path: string, restored: Manifest, isFromSavepoint: boolean): Promise<void> {
    const isMissing = (await namesIn(path, LOG_FILE)).length === 0;
    const log = await HostLog.open(path, step.kind === 'source');
    if (step.kind !== 'source') {
      const isLost = isMissing && snapshotOf(restored.steps, 'sink', step.id) !== undefined;
      if (isLost) this.board.warn(`${step.id}: Its log is gone, so the batches that were not acknowledged are lost.`);
      // The host may have seen later ids, and would take new batches with those for repeats.
      if (isLost || isFromSavepoint) await log.skipTo(Date.now() * IDS_PER_MS);
      this.outputs.set(step.id, new HostOutput(step.id, log));
      return;
    }
    const position = pushedPositionsIn(restored.steps).get(step.id) ?? log.start;
    if (position < log.start) {
      throw new MillraceError(
        `The checkpoint needs the pushed records after number ${position}, but the log in ${path} starts after ` +
          `${log.start}. Start from a later checkpoint, or delete that folder to go on without them.`,
      );
    }
    if (position > log.end) {
      this.board.warn(`${step.id}: Its log is gone or out of date, so what was pushed after the checkpoint is lost.`);
      await log.trim(position);
    }
    this.inputs.set(step.id, new HostInput(step.id, log, this.epochs, pushCheckOf(this.plan, step)));
  }

  private portOf(step: Step): unknown {
    if (step.kind !== 'table') return (this.inputs.get(step.id) ?? this.outputs.get(step.id)!).port;
    const { workers } = this.settings.worker;
    return tablePortOf(step, { workers, queries: this.queries, epochOf: (receipt) => this.epochOf(receipt) });
  }

  private epochOf(receipt: Receipt): number {
    const input = this.inputs.get(receipt?.input);
    if (input !== undefined && receipt.offset >= 0 && receipt.offset <= input.durableEnd)
      return input.epochOf(receipt.offset);
    throw new MillraceError(`\`after\` is ${show(receipt)}. Give it what a push to this job has resolved with.`);
  }
}
