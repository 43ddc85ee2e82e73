import { showTime } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import { BEHIND_EARLIER_RUN } from '../../checkpoint/resume/ended-time.js';
import type { Reject } from '../../contracts/reject.js';
import type { Sender } from '../../mailbox/channel.js';
import { declaredId } from '../../plan/logical.js';
import { Cursor } from '../../plan/operator.js';
import type { Edge, KeyedStep, Step } from '../../plan/physical.js';
import { type Firing, mixedNeedsProblem } from '../../plan/upserts.js';
import type { ActorContext } from '../actor.js';
import type { Epoch } from '../epoch.js';
import type { StepMeter } from '../meter/step-meter.js';
import type { Wait } from '../meter/stopwatch.js';
import { Throws } from '../throws.js';
import { fuse } from './fuse.js';
import type { Origin, RouterContext } from './key-extractor.js';
import { createRouter, type Router } from './router.js';

interface OutputOptions {
  /** The actor's step. Records that its fused stateless steps reject are counted under it. */
  readonly step: string;
  readonly onThrow: 'restart' | 'reject';
  readonly epoch: Epoch;
  /** Whether the actor may go on using a record that it has emitted. */
  readonly keepsRecords: boolean;
  /** The edges that leave the actor's step, each with its channels from this worker. */
  readonly edges: readonly { readonly edge: Edge; readonly senders: Sender[] }[];
  /** Whether the edge's target has to be sent all the rows of the table that feeds it. */
  isRebuilt(edge: Edge): boolean;
  /** Returns the error for any record that takes the edge, or undefined if the edge is open. */
  refusalOf(edge: Edge): string | undefined;
  readonly batchRecords: number;
  readonly combinerBytes: number;
  /** The watermark at which a step resumes its live input. */
  restoredWatermarkOf(step: Step): number;
  /** The step's watermark at the end of an earlier run that had read all its input. */
  earlierRunsWatermarkOf(step: string): number;
  keyTypesOf(step: KeyedStep): Int32Array;
  /** The meters of all steps, since a record is often rejected on behalf of a later step. */
  readonly meters: ReadonlyMap<string, StepMeter>;
  readonly notify: ActorContext['notify'];
}

/** All that leaves an actor: its records through the fused steps to their routers, its rejects, and its barriers. */
export class Output implements RouterContext {
  readonly cursor: Cursor = new Cursor();
  readonly emit: (record: unknown) => void;
  /** Like `emit`, for a caller that counts its records in bulk. */
  readonly emitUncounted: (record: unknown) => void;
  readonly isRead: boolean;
  readonly emitStored: ((record: unknown) => void) | undefined;
  readonly epoch: Epoch;
  readonly throws: Throws;
  /** Set if the step is a window, and some later step needs only its final results. */
  readonly firing: Firing | undefined = undefined;
  origin: Origin | undefined = undefined;

  private readonly routers: Router[];
  private readonly takingTurns: Router[];
  private readonly named: ReadonlyMap<string, Output['emit']>;
  private readonly rejects: Router | undefined;

  constructor(private readonly options: OutputOptions) {
    // Steps that come after `flow.rejects` cannot feed it.
    const mayReject = options.onThrow === 'reject' && options.edges.some(({ edge }) => edge.kind === 'rejects');
    this.throws = new Throws(mayReject ? this.reject : undefined);
    this.epoch = options.epoch;
    const routed = options.edges.map(({ edge, senders }) => ({
      edge,
      router: createRouter(edge, senders, this, options.combinerBytes),
    }));
    this.routers = routed.map(({ router }) => router);
    this.takingTurns = routed
      .filter(({ edge }) => edge.kind === 'ordered' || edge.kind === 'broadcast')
      .map(({ router }) => router);
    this.rejects = routed.find(({ edge }) => edge.kind === 'rejects')?.router;
    const emitTo = (some: typeof routed, refusalOf = options.refusalOf, output?: string): Output['emit'] =>
      fuse(
        some.flatMap(({ edge, router }) =>
          edge.routes
            .filter((route) => route.output === output)
            .map(({ through }) => ({ through, end: refusing(edge, refusalOf(edge)) ?? router.push })),
        ),
        this.throws,
        options.keepsRecords,
      );
    const takers = routed.filter(({ edge }) => edge.kind !== 'rejects' && edge.kind !== 'time');
    const readers = takers.filter(({ edge }) => edge.routes.some(({ output }) => output === undefined));
    const names = takers.flatMap(({ edge }) => edge.routes.flatMap(({ output }) => output ?? []));
    this.named = new Map(names.map((name) => [name, emitTo(takers, options.refusalOf, name)]));
    const rebuilt = readers.filter(({ edge }) => options.isRebuilt(edge));
    if (readers.length === 1 && takesAsEmitted(readers[0]!.edge)) readers[0]!.router.writer.isOnlyReader = true;
    let push = emitTo(readers);
    if (readers.some(({ edge }) => edge.need !== 'all')) {
      const firing: Firing = { kind: 'settled' };
      const pushes = {
        settled: push,
        upsert: emitTo(
          readers.filter(({ edge }) => edge.need !== 'last'),
          (edge) => (edge.need === 'both' ? mixedNeedsProblem(edge) : options.refusalOf(edge)),
        ),
        repeat: emitTo(readers.filter(({ edge }) => edge.need === 'last')),
      };
      this.firing = firing;
      push = (record) => pushes[firing.kind](record);
    }
    const { emitted } = this.meterOf(options.step);
    this.emitUncounted = push;
    this.emit = (record) => {
      emitted.add(record);
      push(record);
    };
    this.isRead = readers.length > 0;
    this.emitStored = rebuilt.length > 0 ? emitTo(rebuilt) : undefined;
  }

  readonly outputNamed = (name: string): Output['emit'] | undefined => this.named.get(name);

  get batchRecords(): number {
    return this.options.batchRecords;
  }

  get wait(): Wait {
    return this.cursor.blocked ? 'room' : undefined;
  }

  warnerOf({ id }: KeyedStep): (message: string) => void {
    return (message) => this.options.notify({ kind: 'warning', step: id, message });
  }

  /** A stateless step has no meter, so it uses that of the actor's step. */
  meterOf(step: string): StepMeter {
    const { meters } = this.options;
    return meters.get(step) ?? meters.get(this.options.step)!;
  }

  /**
   * If nothing reads rejects, late and future records are only counted, and any other stops the job. So does a record
   * that is late because the input was divided between runs.
   */
  readonly reject = (reject: Reject): void => {
    const { step, reason, record } = reject;
    const locate = (): string | undefined => ('position' in reject ? reject.position : this.origin?.position());
    this.meterOf(step).noteReject(reject, locate);
    const isAfterItsRun = reason === 'late' && this.cursor.time <= this.options.earlierRunsWatermarkOf(step);
    if (this.rejects === undefined && (reason === 'late' || reason === 'future') && !isAfterItsRun) return;
    const position = locate();
    if (this.rejects === undefined) {
      const why = isAfterItsRun
        ? `The record's time is ${showTime(this.cursor.time)}. ${BEHIND_EARLIER_RUN}`
        : reject.message;
      const problem = `${why}\nTo set such records aside and carry on, send flow.rejects to a sink.`;
      throw new MillraceError(problem, { step, record: show(record), position });
    }
    this.rejects.push({ step, reason, message: reject.message, record, ...(position !== undefined && { position }) });
  };

  restoredWatermarkOf(step: Step): number {
    return this.options.restoredWatermarkOf(step);
  }

  keyTypesOf(step: KeyedStep): Int32Array {
    return this.options.keyTypesOf(step);
  }

  /** Moves overflow into the channels, and unblocks the cursor once all have room. Reports any progress. */
  pump(): boolean {
    if (!this.cursor.blocked) return false;
    let moved = false;
    let isFull = false;
    for (const { writer } of this.routers) {
      moved = writer.pump() || moved;
      isFull ||= writer.full;
    }
    this.cursor.blocked = isFull;
    return moved || !isFull;
  }

  flush(): void {
    for (const router of this.routers) {
      router.release?.(this.cursor.watermark);
      router.writer.flush();
    }
  }

  /**
   * Sends the watermark, even on a full channel. This is for the last watermark before the end of the input: what
   * expires and what fires at the end depends on it, so it must not be skipped.
   */
  sendWatermark(): void {
    for (const router of this.routers) {
      router.release?.(this.cursor.watermark);
      router.writer.sendAll(0);
    }
  }

  endTurn(): void {
    for (const { writer } of this.takingTurns) writer.endTurn();
  }

  sendBarrier(checkpoint: number): void {
    for (const router of this.routers) {
      router.release?.(Infinity);
      router.writer.sendAll(checkpoint);
    }
  }
}

function takesAsEmitted({ kind, routes }: Edge): boolean {
  return kind !== 'broadcast' && routes.length === 1 && routes[0]!.through.length === 0;
}

function refusing({ to }: Edge, refusal: string | undefined): Router['push'] | undefined {
  if (refusal === undefined) return undefined;
  return (record) => {
    throw new MillraceError(refusal, { step: declaredId(to), record: show(record) });
  };
}
