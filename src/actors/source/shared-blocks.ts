/**
 * A `BlockSource`: its lead reads all the splits, and the members parse its blocks in rotation.
 *
 * A block goes through two steps. Its member parses it, in parallel with the others, and answers with its latest
 * time. The lead takes the answers in the order of the blocks, so it knows the watermark of a single reader before
 * each, and sends that with the member's turn to emit. Receivers that care about order read the members in the same
 * rotation. Only a block that has had its turn counts as read, so a barrier never waits for parsing.
 *
 * A source without event time has nothing to answer, so there a block is parsed at its turn. Its records are then used
 * while they are in the processor's cache, and are gone before the garbage collector would have to copy them.
 */

import { inPlace } from '../../base/errors.js';
import type { Barrier } from '../../checkpoint/protocol/barrier.js';
import type { BlockRead, BlockSource, Progress } from '../../contracts/connector.js';
import { shownSplit } from '../../contracts/internal/following.js';
import type { ControlChannel } from '../../mailbox/control-channel.js';
import type { Actor, WatermarkJump } from '../actor.js';
import type { Wait } from '../meter/stopwatch.js';
import { Emitter, type ReadStart } from './emitter.js';
import { Listing } from './listing.js';
import type { OpenSplit } from './open-split.js';
import type { LeadActor, LeadParts, MemberParts } from './parts.js';
import { SplitReader } from './split-reader.js';
import { TimestampAssigner, type TimestampedRead } from './timestamp-assigner.js';

type Parse = { readonly kind: 'parse'; readonly split: string; readonly block: unknown; readonly readAt: number };

type PassedWatermark = { readonly watermark: number; readonly isIdle: boolean };

type Command =
  | Parse
  | { readonly kind: 'emit'; readonly start: ReadStart }
  /** A turn without records. Every member gets one, so the rotation ends where it began. */
  | ({ readonly kind: 'pass'; readonly endsInput: boolean; readonly endsTime: boolean } & PassedWatermark)
  | { readonly kind: 'barrier'; readonly checkpoint: number };

type Answer = { readonly jump: WatermarkJump | undefined };
type Item = BlockRead<unknown, unknown>;

/** This many blocks keep a member busy while its answer makes the round trip. */
const BLOCKS_PER_MEMBER = 4;

export class BlockReader implements LeadActor {
  readonly wait: Wait = undefined;
  private readonly listing: Listing;
  private readonly splits: SplitReader<Item>;
  /** Blocks that have been sent out and have not had their turn, oldest first. */
  private readonly parsing: (Progress<unknown> & { readonly split: OpenSplit<Item> })[] = [];
  /** The member whose turn is next. */
  private turn = 0;
  private watermark: number;
  private passed: PassedWatermark = { watermark: -Infinity, isIdle: false };
  private isEnded = false;
  private isStopped = false;

  constructor(
    source: BlockSource<unknown>,
    private readonly parts: LeadParts,
    private readonly channels: readonly ControlChannel<Command, Answer>[],
  ) {
    const { plan, splits, context } = parts;
    this.watermark = parts.watermark;
    this.splits = new SplitReader(source, parts, plan.time === undefined ? 'in order' : 'in turn');
    for (const split of splits) this.splits.add(split);
    const names = splits.map((split) => split.name);
    this.listing = new Listing(plan, names, context, (name) => {
      this.splits.add({ name, position: undefined, watermark: this.watermark, isDone: false });
    });
  }

  inject({ checkpoint, isLast, drains }: Barrier): void {
    const { plan, context } = this.parts;
    this.isStopped = isLast;
    this.passRound(drains);
    for (const channel of this.channels) channel.post({ kind: 'barrier', checkpoint });
    context.report({ kind: 'source', id: plan.id, watermark: this.watermark, splits: this.splits.snapshot() });
  }

  step(): boolean {
    let progress = false;
    for (const channel of this.channels) progress = channel.pump() || progress;
    if (this.isStopped || this.isEnded) return progress;
    progress = this.listing.step() || progress;
    if (!this.listing.isSettled || this.splits.isWithheld) return progress;
    while (this.grantTurn()) progress = true;
    while (this.sendBlock()) progress = true;
    // A watermark that follows the clock never stops moving, so it is sent only when the channels have room.
    return (this.parsing.length === 0 && !this.channels.some(({ full }) => full) && this.passRound()) || progress;
  }

  measure(): void {
    this.splits.measure();
  }

  flush(): void {}

  commit(): Promise<void> {
    return this.splits.commit();
  }

  async close(): Promise<void> {
    await Promise.all([this.listing.close(), this.splits.close()]);
  }

  private sendBlock(): boolean {
    const { channels, parsing } = this;
    const read = parsing.length < channels.length * BLOCKS_PER_MEMBER ? this.splits.next(this.watermark) : undefined;
    if (read === undefined) return false;
    const { block, ...progress } = read.item;
    channels[(this.turn + parsing.length) % channels.length]!.post({
      kind: 'parse',
      split: read.split.name,
      block,
      readAt: read.readAt,
    });
    parsing.push({ ...progress, split: read.split });
    return true;
  }

  private grantTurn(): boolean {
    const channel = this.channels[this.turn]!;
    const answer = channel.take();
    if (answer === undefined) return false;
    const read = this.parsing.shift()!;
    const { split } = read;
    if (this.passed.isIdle) this.passRound();
    const othersWatermark = this.splits.watermark(split);
    channel.post({ kind: 'emit', start: { splitWatermark: split.watermark, othersWatermark, jump: split.jump } });
    this.splits.apply(split, read, answer.jump);
    this.watermark = Math.max(this.watermark, Math.min(split.watermark, othersWatermark));
    this.turn = (this.turn + 1) % this.channels.length;
    return true;
  }

  /** Sends the watermark to every member when there are no blocks to carry it. */
  private passRound(drains: boolean = false): boolean {
    const { listing, splits } = this;
    if (drains ? this.watermark === Infinity : this.isEnded || !listing.isSettled || splits.isWithheld) return false;
    const endsInput = !this.isEnded && (drains || (listing.isEnded && splits.isEmpty));
    const endsTime = drains || (endsInput && !this.parts.keepsTimeOpen);
    this.isEnded ||= endsInput;
    this.watermark = Math.max(this.watermark, drains ? splits.highest : splits.restingWatermark);
    const { watermark, passed } = this;
    const isIdle = !endsTime && splits.isIdle;
    if (watermark === passed.watermark && isIdle === passed.isIdle && !this.isEnded) return false;
    this.passed = { watermark, isIdle };
    for (const channel of this.channels) channel.post({ kind: 'pass', watermark, isIdle, endsInput, endsTime });
    if (endsTime) this.watermark = Infinity;
    return true;
  }
}

export class BlockParser implements Actor {
  private readonly timestamps: TimestampAssigner;
  private readonly emitter: Emitter;
  /** Each answer makes the lead send another block, so blocks wait here unparsed while the output is blocked. */
  private readonly unparsed: Parse[] = [];
  private readonly answered: (TimestampedRead | Parse)[] = [];

  constructor(
    private readonly source: BlockSource<unknown>,
    private readonly parts: MemberParts,
    private readonly channel: ControlChannel<Answer, Command>,
  ) {
    const { plan, output, context } = parts;
    this.timestamps = new TimestampAssigner(plan, context, parts.watermark === -Infinity);
    this.emitter = new Emitter(plan, this.timestamps, output, context);
    this.emitter.raise(parts.watermark);
  }

  step(): boolean {
    const { emitter } = this;
    const { output } = this.parts;
    let progress = output.pump();
    progress = this.channel.pump() || progress;
    if (!emitter.canEmit) return progress;
    if (!emitter.isBusy) {
      const command = (output.cursor.blocked ? undefined : this.unparsed.shift()) ?? this.channel.take();
      if (command === undefined) return progress;
      this.execute(command);
    }
    if (emitter.isBusy && emitter.resume()) output.endTurn();
    return true;
  }

  get wait(): Wait {
    return this.parts.output.wait;
  }

  measure(): void {
    this.emitter.showWatermark();
  }

  flush(): void {
    this.emitter.showWatermark();
    this.parts.output.flush();
  }

  private parse({ split, block, readAt }: Parse): TimestampedRead {
    const position = shownSplit(this.source, split);
    return inPlace({ position }, () => this.timestamps.assign(split, this.source.parse(block), readAt));
  }

  private execute(command: Command): void {
    if (command.kind === 'parse' && this.parts.output.cursor.blocked) {
      this.unparsed.push(command);
    } else if (command.kind === 'parse') {
      const timed = this.parts.plan.time && this.parse(command);
      this.answered.push(timed ?? command);
      this.channel.post({ jump: timed?.jump });
    } else if (command.kind === 'emit') {
      const next = this.answered.shift()!;
      this.emitter.begin('decoded' in next ? next : this.parse(next), command.start);
    } else if (command.kind === 'pass') {
      this.emitter.raise(command.watermark);
      this.parts.output.cursor.isIdle = command.isIdle;
      if (command.endsTime) this.emitter.endTime();
      this.parts.output.endTurn();
      if (command.endsInput) this.parts.signals.ended();
    } else {
      this.emitter.sendBarrier(command.checkpoint);
    }
  }
}
