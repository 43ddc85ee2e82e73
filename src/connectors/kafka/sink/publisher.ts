/**
 * The commit protocol. One transaction holds a checkpoint's messages and its number, the marker, which is stored with
 * an offset of a group that belongs to this run. After a crash or a failed request, a new producer fences the old one,
 * and the marker then says whether the transaction took effect.
 *
 * The marker is set to 0 before a run prepares anything, so a missing one never means that nothing was sent.
 *
 * There is one transactional id for all workers: a checkpoint is committed whole, and a rescale leaves no id behind.
 */

import { outlasting, redacted } from '../../../base/async/outage-retry.js';
import { MillraceError } from '../../../base/errors.js';
import type { ConnectorContext } from '../../../contracts/connector.js';
import { adviceOn, isFault, whenNotBusy } from '../fault.js';
import { checkPrepared, type PreparedLog } from '../stored/log.js';
import { checkpointIn, markerOf } from '../stored/marker.js';
import type { Outlet } from './outlet.js';
import { roundsOf, Sender } from './sender.js';
import type { Target } from './target.js';

export interface Transactions {
  readonly prefix: string;
  readonly timeoutMs: number;
  readonly whenMarkerMissing: 'fail' | 'resend' | 'skip' | `${'resend' | 'skip'}@${number}`;
}

const OF_A_MESSAGE = ['INVALID_RECORD', 'MESSAGE_TOO_LARGE'];

export class Publisher {
  readonly signal: AbortSignal;
  private readonly outlet: Outlet;
  private readonly transactionalId: string;
  private readonly group: string;
  /** Undefined at first and after a failure, when a transaction may be open or its outcome unknown. */
  private sender: Sender | undefined;
  /** The marker as it was last read or written. */
  private marker: number | undefined;
  /** The marker when the job began to write. Every later checkpoint has a higher number. */
  private markerAtStart = -1;

  constructor(
    private readonly target: Target<never>,
    private readonly transactions: Transactions,
    { step, run, signal }: ConnectorContext,
  ) {
    this.signal = signal;
    this.outlet = target.connect(signal);
    this.transactionalId = `${transactions.prefix}-${step}`;
    this.group = `${this.transactionalId}-${run}`;
  }

  /** Must be called after the restored checkpoint has been published, and before the next is prepared. */
  async begin(): Promise<void> {
    // It is written even if it is there, since it may be about to expire.
    await this.settle((sender) => this.transact(sender, [], this.marker ?? 0));
    this.markerAtStart = this.marker!;
  }

  /** Runs at every barrier, since checkpoints without output would take an old copy of the folder past the marker. */
  checkIsNew(checkpoint: number): void {
    if (checkpoint <= this.markerAtStart) throw this.aheadOfJob(this.markerAtStart, checkpoint);
  }

  async publish(prepared: readonly PreparedLog[]): Promise<void> {
    prepared.forEach(checkPrepared);
    const inOrder = prepared.toSorted((a, b) => a.checkpoint - b.checkpoint);
    const { checkpoint } = inOrder.at(-1)!;
    await this.settle(async (sender) => {
      const marker = this.marker ?? this.assumeMarker(inOrder);
      if (marker > checkpoint) throw this.aheadOfJob(marker, checkpoint);
      const unsent = inOrder.filter((each) => each.checkpoint > marker);
      if (this.marker !== checkpoint) await this.transact(sender, unsent, checkpoint);
    });
  }

  private aheadOfJob(marker: number, checkpoint: number): MillraceError {
    return new MillraceError(
      `${this.target.topic} already has the output of checkpoint ${marker}, and the job is at ${checkpoint}. Its folder is an old copy, or another copy is running. To go back on purpose, start from a savepoint or an earlier checkpoint.`,
    );
  }

  /** The user's word is for one checkpoint, so it does not count if the run that took the checkpoint had it already. */
  private assumeMarker(prepared: readonly PreparedLog[]): number {
    const { whenMarkerMissing } = this.transactions;
    const { checkpoint, whenMarkerMissing: former } = prepared.at(-1)!;
    const entryFor = (choice: string): string => (choice === former ? `${choice}@${checkpoint}` : choice);
    const isChosen = (choice: string): boolean =>
      [entryFor(choice), `${choice}@${checkpoint}`].includes(whenMarkerMissing);
    if (isChosen('resend')) return 0;
    if (isChosen('skip') || prepared.every(({ log }) => log.length === 0)) return checkpoint;
    const why =
      former === 'skip' || former === 'resend'
        ? ` The last run had '${former}' already, so the number asks for it again.`
        : '';
    throw new MillraceError(
      `Cannot tell whether ${this.target.topic} has the output of checkpoint ${checkpoint}: the group ${this.group} has no marker. It has expired or was deleted, or \`topic\`, \`transactionalIdPrefix\` or the cluster has changed. Start once with \`whenMarkerMissing\`: '${entryFor('skip')}' if the topic has that checkpoint's messages, or else '${entryFor('resend')}', which may repeat them.${why}`,
    );
  }

  /** Runs `work` with no transaction open and the marker up to date, again and again until it succeeds. */
  private settle(work: (sender: Sender) => Promise<void>): Promise<void> {
    const { service, topic } = this.target;
    return outlasting(service, `commit to ${topic}`, this.signal, async () => {
      const startedAt = Date.now();
      try {
        this.sender ??= await this.takeOver();
        await work(this.sender);
      } catch (error) {
        this.sender = undefined;
        if (isFault(error, ...OF_A_MESSAGE)) {
          throw new MillraceError(
            `Cannot commit to ${topic}: ${service.name} refused (${redacted(error.message, service.secrets())}). ${adviceOn(error)} The checkpoint holds the messages as they were made, so every start meets them again. Let the topic take them or, to go on without that checkpoint's messages, give the sink a new id and \`discard\` the old one.`,
          );
        }
        // A coordinator also fences the producer of a transaction that has timed out.
        const hasTimedOut = Date.now() - startedAt >= this.transactions.timeoutMs;
        if (hasTimedOut || !isFault(error, 'PRODUCER_FENCED', 'INVALID_PRODUCER_EPOCH')) throw error;
        throw new MillraceError(
          `Another producer has taken over the transactional id ${this.transactionalId}. Run one copy of the job at a time, and give each job its own \`transactionalIdPrefix\`.`,
        );
      }
    });
  }

  private async takeOver(): Promise<Sender> {
    const { outlet, signal, transactionalId, transactions } = this;
    // An unknown topic has no marker either, and is the better thing to be told of.
    await outlet.partitions();
    const producer = await whenNotBusy(signal, () => outlet.newProducer(transactionalId, transactions.timeoutMs));
    const stored = await outlet.marker(this.group);
    // One that has gone since it was last seen was not renewed, so the transaction in doubt did not take effect.
    this.marker = stored === undefined ? this.marker : checkpointIn(stored, this.group);
    return new Sender(outlet, producer);
  }

  private async transact(sender: Sender, prepared: readonly PreparedLog[], marker: number): Promise<void> {
    const { outlet, signal } = this;
    const { producer } = sender;
    const added = new Set<number>();
    const logs = prepared.map(({ log }) => log);
    for (const round of roundsOf(logs, await outlet.partitions(), this.target)) {
      const fresh = [...round.records.keys()].filter((partition) => !added.has(partition));
      if (fresh.length > 0) await whenNotBusy(signal, () => outlet.addPartitions(producer, fresh));
      for (const partition of fresh) added.add(partition);
      await sender.send(round);
    }
    // The commit itself takes an offset in each partition of the transaction.
    const stored = markerOf(marker, (await outlet.endOffset()) + (added.has(0) ? 1 : 0));
    await whenNotBusy(signal, () => outlet.setMarker(producer, this.group, stored));
    await whenNotBusy(signal, () => outlet.commit(producer));
    this.marker = marker;
  }
}
