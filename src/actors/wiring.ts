/** Builds one worker's actors from the plan, and joins them to their channels. */

import type { Guarantee } from '../checkpoint/protocol/barrier.js';
import { Discard } from '../checkpoint/resume/discard.js';
import { endedStepsOf, endedTimeProblem, hasReadAll } from '../checkpoint/resume/ended-time.js';
import { isToBeBuilt } from '../checkpoint/resume/stale-groups.js';
import type { Replay } from '../checkpoint/stored/in-flight.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import type { SegmentOwner } from '../checkpoint/stored/segment.js';
import { type InFlightFile, type SplitStart, segmentsFor, snapshotOf } from '../checkpoint/stored/snapshot.js';
import type { ClusterLink } from '../contracts/internal/cluster.js';
import type { HostLink } from '../contracts/internal/host.js';
import { groupsOf } from '../data/stored/key.js';
import { ControlChannel } from '../mailbox/control-channel.js';
import type { Network } from '../mailbox/network.js';
import { OrderedReceiver } from '../mailbox/ordered-receiver.js';
import { isBlockSource, type SinkStep, type SourceStep, sourcesOf } from '../plan/logical.js';
import type { Operator } from '../plan/operator.js';
import {
  type Edge,
  isKeyed,
  type KeyedStep,
  keyFieldsOf,
  type Plan,
  type Step,
  timeTraitsOf,
} from '../plan/physical.js';
import { CacheBudget } from '../state/cache/cache-budget.js';
import { PartitionState } from '../state/cache/partition-state.js';
import type { BlockStore, ChangeLog, SegmentRef } from '../state/stores/partition-store.js';
import type { Actor, ActorContext, Poison } from './actor.js';
import { AsyncActor } from './async-actor.js';
import { Epoch } from './epoch.js';
import { Inbox } from './input/inbox.js';
import { MergedChannels } from './input/merged-channels.js';
import { RestoredInput } from './input/restored-input.js';
import type { KeptTables } from './kept-tables.js';
import { KeyedActor } from './keyed-actor.js';
import type { Counters } from './meter/counters.js';
import type { StepMeter } from './meter/step-meter.js';
import { Output } from './output/output.js';
import { RejectsActor } from './rejects-actor.js';
import { SinkActor } from './sink-actor.js';
import { SplitDealer, SplitMember } from './source/dealt-splits.js';
import type { LeadActor, SourceSignals } from './source/parts.js';
import { reconciledSplits } from './source/reconcile.js';
import { BlockParser, BlockReader } from './source/shared-blocks.js';
import { alignedSourcesOf, controlLinkOf, leadOf, peersOf } from './topology.js';

/** Where one partition's state goes when it leaves the cache. */
export interface PartitionStorage {
  readonly store: BlockStore;
  readonly changeLog: ChangeLog;
}

export interface WiringOptions {
  readonly plan: Plan;
  readonly worker: number;
  readonly workers: number;
  readonly restored: Manifest;
  readonly network: Network;
  readonly counters: Counters;
  /** This worker's memory for cached state, and for records being combined. */
  readonly cacheBytes: number;
  readonly combinerBytes: number;
  /** This worker's memory for the buffers of all its sinks. */
  readonly bufferBytes: number;
  readonly discard: readonly string[];
  readonly keepsTimeOpen: boolean;
  readonly isTemporary: boolean;
  readonly batchRecords: number;
  readonly mode: Guarantee;
  readonly onThrow: 'restart' | 'reject';
  /** The records that are known always to throw. */
  readonly poisons: readonly Poison[];
  readonly hostLink?: HostLink;
  readonly clusterLink?: ClusterLink | undefined;
  openPartition(owner: SegmentOwner, segments: readonly SegmentRef[]): Promise<PartitionStorage>;
  saveInFlight(batches: Uint8Array[]): Promise<InFlightFile>;
  loadInFlight(file: string): Promise<readonly Uint8Array[]>;
  saveStarts(starts: readonly SplitStart[]): Promise<void>;
}

/** An actor, and what its worker must do for it. */
export interface Placement {
  readonly step: Step;
  readonly actor: Actor;
  /** How many snapshots it reports at each checkpoint. */
  readonly reports: number;
  readonly lead?: LeadActor;
  /** These are the start-up phases. Each finishes on every worker before the next begins on any. */
  recover?(): Promise<void>;
  recommit?(): Promise<void>;
  open?(): Promise<void>;
}

export class Wiring {
  private readonly budget: CacheBudget;
  private readonly restoredInput: RestoredInput;
  /** Each step's restored watermark, if the earlier run had read all its input. Otherwise it is empty. */
  private readonly earlierRunsWatermarks: ReadonlyMap<string, number>;
  private readonly operators = new Map<string, Operator>();
  /** The key types seen for each step. Its senders on this worker fill them in, and its partition reports them. */
  private readonly keyTypes: ReadonlyMap<Step, Int32Array>;

  constructor(
    private readonly options: WiringOptions,
    private readonly sources: SourceSignals,
    private readonly meters: ReadonlyMap<string, StepMeter>,
    private readonly kept: KeptTables | undefined,
  ) {
    this.keyTypes = new Map(
      options.plan.steps.filter(isKeyed).map((step) => [step, new Int32Array(keyFieldsOf(step).length)]),
    );
    this.budget = new CacheBudget(options.cacheBytes);
    this.restoredInput = new RestoredInput(options.restored.steps, options.workers, options.loadInFlight);
    const resumed = hasReadAll(options.restored) ? options.plan.steps : [];
    this.earlierRunsWatermarks = new Map(resumed.map((step) => [step.id, this.restoredInput.watermarkOf(step)]));
  }

  async place(step: Step, context: ActorContext): Promise<Placement[]> {
    if (step.kind === 'source') return this.source(step, context);
    const replay = await this.restoredInput.replayOf(step, this.options.worker);
    const inbox = this.inbox(step, replay, context);
    if (step.kind === 'sink') return [this.sink(step, inbox, context)];
    if (step.kind === 'async') {
      const parts = { inbox, output: this.output(step, new Epoch(), context), context, watermark: replay.start };
      return [{ step, actor: new AsyncActor(step, parts), reports: 1 }];
    }
    if (step.kind !== 'rejects') return [await this.keyed(step, inbox, replay.start, context)];
    return [{ step, actor: new RejectsActor(inbox, this.output(step, inbox.epoch, context)), reports: 1 }];
  }

  private async source(step: SourceStep, context: ActorContext): Promise<Placement[]> {
    const { plan, worker, workers, network, keepsTimeOpen } = this.options;
    const { source } = step;
    const { watermark = -Infinity } = snapshotOf(this.options.restored.steps, 'source', step.id) ?? {};
    const alignment = network.alignment(sourcesOf(plan).indexOf(step), worker, alignedSourcesOf(plan, step));
    const parts = {
      plan: step,
      watermark,
      keepsTimeOpen,
      context,
      alignment,
      output: this.output(step, new Epoch(step.isInput ? 0 : Infinity), context),
      signals: this.sources,
    };
    const leadWorker = leadOf(plan, step, workers);
    const toLead = <Out, In>(): ControlChannel<Out, In> => {
      const { up, down } = controlLinkOf(step, leadWorker, worker);
      return new ControlChannel(network.sender(up), network.receiver(down));
    };
    const toMembers = <Out, In>(): ControlChannel<Out, In>[] =>
      Array.from({ length: workers }, (_, member) => {
        const { up, down } = controlLinkOf(step, leadWorker, member);
        return new ControlChannel(network.sender(down), network.receiver(up));
      });

    // The actor that reads the splits reports their positions: the lead of a block source, or else each member.
    const isShared = isBlockSource(source);
    const member = isShared ? new BlockParser(source, parts, toLead()) : new SplitMember(source, parts, toLead());
    const placements: Placement[] = [{ step, actor: member, reports: isShared ? 0 : 1 }];
    if (worker !== leadWorker) return placements;
    const leadParts = { ...parts, splits: await reconciledSplits(step, this.options, context.connector) };
    const lead = isShared ? new BlockReader(source, leadParts, toMembers()) : new SplitDealer(leadParts, toMembers());
    return [{ step, actor: lead, lead, reports: isShared ? 1 : 0 }, ...placements];
  }

  private async keyed(step: KeyedStep, inbox: Inbox, watermark: number, context: ActorContext): Promise<Placement> {
    const { worker, workers, poisons } = this.options;
    const restored = snapshotOf(this.options.restored.steps, 'keyed', step.id);
    const groups = groupsOf(worker, workers);
    const segments = segmentsFor(restored?.segments ?? [], groups);
    const storage = await this.options.openPartition({ step: step.id, ...groups }, segments);
    const slots = restored?.slots ?? [];
    const state = new PartitionState({ ...storage, slots, segments, budget: this.budget, tasks: context.tasks });
    const actor = new KeyedActor(step, {
      inbox,
      output: this.output(step, inbox.epoch, context),
      state,
      groups,
      context,
      poisons,
      restored,
      signals: this.sources,
      operatorOf: (id) => this.operators.get(id)!,
    });
    this.operators.set(step.id, actor.operator);
    return {
      step,
      actor,
      reports: 2,
      recover: () => actor.restore(watermark),
      open: async () => actor.sampleStoredKeys(),
    };
  }

  private sink(step: SinkStep, inbox: Inbox, context: ActorContext): Placement {
    const { worker, restored } = this.options;
    const actor = new SinkActor(step, inbox, context, this.kept?.commitTermsOf(step));
    const recommit = async (): Promise<void> => (worker === 0 ? actor.recover(restored) : undefined);
    return { step, actor, reports: 2, recommit, open: () => actor.open() };
  }

  private inbox(step: Step, replay: Replay, context: ActorContext): Inbox {
    const { worker, workers, network, mode } = this.options;
    const inputs = this.options.plan.edges
      .filter((edge) => edge.to === step)
      .flatMap((edge) => {
        const receivers = peersOf(edge, worker, workers).map((from) =>
          network.receiver({ edge: edge.name, from, to: worker }),
        );
        const merged = edge.kind === 'ordered' ? [new OrderedReceiver(receivers)] : receivers;
        const { side, drivesTime, isForBootstrap } = edge;
        return merged.map((receiver) => ({ receiver, side, drivesTime, isForBootstrap }));
      });
    return new Inbox({
      channels: new MergedChannels(inputs, mode, this.restoredInput.highestOf(step), this.sources),
      replay,
      groups: groupsOf(worker, workers),
      context,
    });
  }

  private refusalOf(edge: Edge): string | undefined {
    const { plan, restored, discard } = this.options;
    const { to } = edge;
    const hasEnded = timeTraitsOf(to).isClosedByEnd && this.restoredInput.watermarkOf(to) === Infinity;
    if (!hasEnded || !edge.drivesTime || edge.kind === 'broadcast') return undefined;
    return `This record cannot be counted. ${endedTimeProblem(endedStepsOf(restored, plan), new Discard(discard, restored))}`;
  }

  private output(step: Step, epoch: Epoch, { notify }: ActorContext): Output {
    const { worker, workers, network, combinerBytes, batchRecords, onThrow } = this.options;
    const edges = this.options.plan.edges
      .filter((edge) => edge.from === step)
      .map((edge) => ({
        edge,
        senders: peersOf(edge, worker, workers).map((to) => network.sender({ edge: edge.name, from: worker, to })),
      }));
    return new Output({
      edges,
      isRebuilt: ({ kind, to }) => kind === 'broadcast' || isToBeBuilt(this.options.restored.steps, to),
      epoch,
      earlierRunsWatermarkOf: (id) => this.earlierRunsWatermarks.get(id) ?? -Infinity,
      refusalOf: (edge) => this.refusalOf(edge),
      // The function of a mapAsync often answers from a cache.
      keepsRecords: isKeyed(step) ? step.operator.keepsEmitted === true : step.kind === 'async',
      onThrow,
      batchRecords,
      step: step.id,
      restoredWatermarkOf: (other) => this.restoredInput.watermarkOf(other),
      combinerBytes: combinerBytes / this.options.plan.edges.filter((edge) => edge.kind === 'combined').length,
      keyTypesOf: (other) => this.keyTypes.get(other)!,
      meters: this.meters,
      notify,
    });
  }
}
