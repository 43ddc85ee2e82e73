/** Reads a table's changes from its slot. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Read } from '../../../contracts/connector.js';
import { quoted } from '../../sql/database.js';
import type { Connection } from '../connection.js';
import type { Followed, Position } from '../stored/position.js';
import { areUpTo, FetchSize } from './by-key.js';
import { type Change, fillGaps, Shape, untilVisible } from './changes.js';
import { Inflow } from './inflow.js';
import { decodeMessage, lsnText, type Message, type Relation, statusUpdate } from './pgoutput.js';
import type { SourceSettings } from './settings.js';
import { SENDER_TIMEOUT_MS } from './slot.js';
import type { SourceTable } from './table.js';
import { Gathered } from './values.js';
import { Watch } from './watch.js';

const HEARTBEAT_MS = 500;
const WATCH_MS = 1000;

interface LogParts {
  readonly settings: SourceSettings;
  /** For queries, beside the connection that streams. */
  readonly control: Connection;
  readonly replication: Connection;
  /** Aborting it closes the connections, and its reason is the error of the read. */
  readonly attempt: AbortController;
}

export class Log {
  readonly watch: Watch;
  /** The point after the last message that was read. */
  private lsn: bigint;
  private changes: number;
  /** The open transaction, and how many of its changes the server has sent. */
  private transaction: { readonly xid: number; seen: number } | undefined = undefined;
  private confirmed = 0n;
  private silentBeats = 0;
  /** Null for a table that is only in the same publication. */
  private readonly shapes = new Map<number, Shape | null>();
  private readonly fetchSize = new FetchSize();
  private messages!: Inflow<Message>;
  private isStreaming = false;

  /** `from` is where the stream starts. */
  constructor(
    private readonly parts: LogParts,
    table: SourceTable,
    private readonly from: Position & { readonly log: Followed },
  ) {
    this.lsn = from.log.lsn;
    this.changes = from.log.changes;
    this.watch = new Watch(parts.control, parts.settings, table, from);
  }

  get point(): Followed {
    return { ...this.from.log, lsn: this.lsn, changes: this.changes, leaves: this.watch.leaves };
  }

  async start(): Promise<void> {
    const { settings, replication } = this.parts;
    const inspect = (): Promise<void> => this.watch.inspect(() => this.lsn);
    await inspect();
    const publication = quoted(this.from.log.publication).replaceAll("'", "''");
    const options = `proto_version '1', publication_names '${publication}'`;
    const statement = `START_REPLICATION SLOT "${settings.follow!.slot}" LOGICAL ${lsnText(this.lsn)} (${options})`;
    this.messages = new Inflow(replication, statement, decodeMessage);
    await this.messages.started;
    this.messages.check();
    // Only now can nobody else move the slot.
    await this.watch.checkSlot(() => this.lsn);
    this.isStreaming = true;
    // A server that is busy with a large transaction answers only within its own timeout.
    this.repeat(HEARTBEAT_MS, () => this.beat(settings.server.timeoutMs + SENDER_TIMEOUT_MS));
    this.repeat(WATCH_MS, inspect);
    this.confirm(0n);
  }

  /** Lets the server drop its log before `lsn`. */
  confirm(lsn: bigint): void {
    if (lsn > this.confirmed) this.confirmed = lsn;
    if (this.isStreaming && this.parts.replication.isOpen) {
      this.parts.replication.reply(statusUpdate(this.confirmed));
    }
  }

  /** Reads the changes of the rows up to `lastKey`, or of all if that is null. It ends at the place `until`, if any. */
  async *read(lastKey: Position['lastKey'], until?: bigint): AsyncGenerator<Read<unknown, Position>> {
    const { control } = this.parts;
    let told = { lsn: this.lsn, changes: this.changes, pending: 1 };
    while (until === undefined || this.lsn < until) {
      const messages = await this.messages.take();
      if (messages.length === 0) throw new Error('the server has ended the stream');
      let changes = await this.changesIn(messages, until);
      if (lastKey !== null && changes.length > 0) {
        const keys = changes.map(({ shape, cells }) => shape.keyOf(cells));
        const isRead = await areUpTo(control, this.watch.table, lastKey, keys);
        changes = changes.filter((_, i) => isRead[i]);
      }
      const lacking = changes.filter((change) => !change.shape.isWhole(change));
      if (lacking.length > 0) this.fetchSize.adjust(await fillGaps(control, this.watch.table, lacking));
      const gathered = new Gathered(`${this.watch.table.name}, up to ${lsnText(this.lsn)} of the log`);
      for (const change of changes) {
        if (change.shape.isWhole(change))
          gathered.add(change.shape.readerOf(change), change.cells as string[], change.kind);
      }
      const pending = Math.max(Number(this.watch.slot!.end - this.lsn), Number(lastKey !== null || this.changes > 0));
      // A read that brings nothing would pass for the end of an outage.
      if (this.lsn === told.lsn && this.changes === told.changes && (pending > 0 || told.pending === 0)) continue;
      told = { lsn: this.lsn, changes: this.changes, pending };
      yield { ...gathered, position: { ...this.from, lastKey, log: this.point }, pending };
    }
  }

  /** Moves the point past the messages that it uses, and puts the rest back. */
  private async changesIn(messages: readonly Message[], until: bigint | undefined): Promise<Change[]> {
    const changes: Change[] = [];
    let lacking = 0;
    for (let i = 0; i < messages.length; i++) {
      const message = messages[i]!;
      const isBetween = this.transaction === undefined && (message.tag === 'begin' || message.tag === 'keepalive');
      const isPastEnd = isBetween && until !== undefined && message.lsn >= until;
      if (isPastEnd) this.moveTo(until);
      if (isPastEnd || lacking >= this.fetchSize.rows) {
        this.messages.putBack(messages.slice(i));
        break;
      }
      if (message.tag === 'row') {
        const shape = this.countChange() && this.shapes.get(message.oid);
        if (!shape) continue;
        shape.addChanges(message, this.transaction!.xid, changes);
        if (!shape.isWhole(changes.at(-1)!)) lacking++;
      } else if (message.tag === 'begin') {
        this.moveTo(message.lsn);
        this.transaction = { xid: message.xid, seen: 0 };
      } else if (message.tag === 'commit' || (message.tag === 'keepalive' && isBetween)) {
        this.moveTo(message.lsn);
        this.transaction = undefined;
      } else if (message.tag === 'relation') {
        this.shapes.set(message.oid, await this.shapeOf(message));
      } else if (message.tag === 'truncate') {
        if (this.countChange() && message.oids.some((oid) => this.shapes.get(oid)))
          this.watch.meetRemoval('was truncated');
      }
    }
    return changes;
  }

  private moveTo(lsn: bigint): void {
    if (lsn <= this.lsn) return;
    this.lsn = lsn;
    this.changes = 0;
  }

  /** False for a change that was read before the stream began, since the server sends its whole transaction again. */
  private countChange(): boolean {
    if (++this.transaction!.seen <= this.changes) return false;
    this.changes++;
    return true;
  }

  private async shapeOf(relation: Relation): Promise<Shape | null> {
    const { control, settings } = this.parts;
    // The transaction may have created the partition, or added a column.
    await untilVisible(control, [this.transaction!.xid]);
    await this.watch.describe();
    return this.watch.leaves.includes(relation.oid)
      ? Shape.of(control, relation, this.watch.table, settings.fields)
      : null;
  }

  private beat(patienceMs: number): void {
    // Beats are counted, since a thread that was busy has not listened meanwhile.
    this.silentBeats = this.messages.wasSilent() ? this.silentBeats + 1 : 0;
    if (this.silentBeats * HEARTBEAT_MS > patienceMs) throw new Error('the server has fallen silent');
    this.confirm(0n);
  }

  private repeat(everyMs: number, work: () => unknown): void {
    const { attempt } = this.parts;
    const loop = async (): Promise<never> => {
      for (;;) await sleep(everyMs, undefined, { signal: attempt.signal }).then(work);
    };
    loop().catch((error: unknown) => attempt.abort(error));
  }
}
