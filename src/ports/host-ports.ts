import { Condition, Turns } from '../base/async/waiting.js';
import { MillraceError, placed, show } from '../base/errors.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import type { HostLink, LogExtent } from '../contracts/internal/host.js';
import type { StatusBoard } from '../monitor/board.js';
import { isHostLogged } from '../plan/logical.js';
import type { Plan, Step } from '../plan/physical.js';
import { type Epochs, HostInput } from './host-input.js';
import { type Aftermath, HostOutput } from './host-output.js';
import type { JobFolder, PortSettings } from './job-parts.js';
import { pushCheckOf } from './push-check.js';
import { Queries } from './queries.js';
import { type Beginning, JobLogs } from './resume/job-logs.js';
import { logFolderOf } from './stored/log-folders.js';
import { StorageNotes } from './stored/storage-notes.js';
import { tablePortOf } from './table-port.js';
import type { Receipt } from './types.js';

/** A job's inputs, outputs and tables, on the main thread. They outlast its restarts. */
export class HostPorts {
  /** `stop` has been called, though the last checkpoint may be waiting for the inputs to be read. */
  isStopping = false;
  private readonly inputs = new Map<string, HostInput>();
  private readonly outputs = new Map<string, HostOutput>();
  readonly queries = new Queries();
  private readonly epochs: Epochs = { current: 1, changed: new Condition() };
  private readonly steps: Step[];
  private logs: JobLogs | undefined;
  private isDisposed = false;
  /** Whatever uses the folder after the job's end takes turns here. */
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
    private readonly settings: PortSettings,
    private readonly folder: JobFolder,
    private readonly board: StatusBoard,
  ) {
    this.steps = plan.steps.filter(isHostLogged);
  }

  /** Each attempt calls it, and the first opens the logs. */
  async open(beginning: Beginning): Promise<void> {
    if (this.logs !== undefined) return beginning.begin();
    const { plan, settings, folder, board } = this;
    const warn = (message: string): void => board.warn(message);
    const notes = new StorageNotes(settings, folder);
    this.logs = await JobLogs.open({ ...beginning, plan, settings, root: folder.root, notes, warn });
    for (const step of this.steps) {
      const { id } = step;
      const log = this.logs.logs.get(logFolderOf(step))!;
      if (step.kind !== 'source') this.outputs.set(id, new HostOutput(id, log));
      else this.inputs.set(id, new HostInput(id, log, this.epochs, pushCheckOf(plan, step, beginning)));
    }
  }

  /** Says how far each log reaches, for that checkpoint's manifest. */
  extentsAt(manifest: Manifest): Map<string, LogExtent> {
    return this.logs!.extentsAt(manifest);
  }

  /** The value of `app.ports`. */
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
      const { turns } = this.inputs.get(step.id) ?? this.outputs.get(step.id)!;
      await turns.take(() => this.logs!.copyTo(savepoint, logFolderOf(step)));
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
      readerLeft: async () => {
        const isRecorded = await this.afterwards.take(async () => this.logs!.isRecorded);
        // A temporary folder that has been removed cannot be revisited, and has nothing left to record.
        if (!isRecorded) await aftermath.revisit(() => this.closeLogs()).catch(() => {});
        await this.removeIfUnwanted();
      },
    };
    await this.afterwards.take(async () => {
      await Promise.allSettled([
        ...[...this.inputs.values()].map((input) => input.refuse(refusal)),
        ...[...this.outputs.values()].map((output) => output.close(aftermath)),
      ]);
      await this.closeLogs();
      await folder.release();
    });
    await this.removeIfUnwanted();
  }

  /** After `close`: no new reader of an output is to come. */
  dispose(): Promise<void> {
    this.isDisposed = true;
    return this.removeIfUnwanted();
  }

  /** A failure loses nothing: a later start only knows less, and so may refuse where it could have gone on. */
  private async closeLogs(): Promise<void> {
    await this.logs?.close().catch((error: unknown) => {
      this.board.warn(
        `The end of the logs could not be recorded, so the next start needs them. ${placed(error, {}).problem}`,
      );
    });
  }

  private removeIfUnwanted(): Promise<void> {
    return this.afterwards.take(async () => {
      const outputs = [...this.outputs.values()];
      if (outputs.every((output) => output.isDrained || (this.isDisposed && !output.isBeingRead)))
        await this.folder.remove();
    });
  }

  private portOf(step: Step): unknown {
    if (step.kind !== 'keyed') return (this.inputs.get(step.id) ?? this.outputs.get(step.id)!).port;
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
