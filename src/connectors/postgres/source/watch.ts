/** Looks for what the log does not tell: a slot that is lost, and a table, a partition or a publication that has gone. */
import { MillraceError } from '../../../base/errors.js';
import type { Session } from '../../sql/database.js';
import { checkSameKey, type Followed, type Position, READ_ANEW } from '../stored/position.js';
import { checkStillPublished } from './publication.js';
import type { SourceSettings } from './settings.js';
import { type Slot, slotThatHas } from './slot.js';
import { columnOf, describeSource, keyTypesOf, type SourceTable } from './table.js';

export class Watch {
  /** As it was last seen. */
  slot: Slot | undefined = undefined;
  /** The oids of the tables whose changes are this table's. */
  leaves: readonly number[];
  /** Partitions that have gone, and a place in the log that comes after their last changes. */
  private gone: { readonly oids: readonly number[]; readonly lsn: bigint } | undefined = undefined;

  constructor(
    private readonly session: Session,
    private readonly settings: SourceSettings,
    /** As it was last seen. */
    public table: SourceTable,
    private readonly from: Position & { readonly log: Followed },
  ) {
    this.leaves = from.log.leaves;
  }

  async inspect(readUpTo: () => bigint): Promise<void> {
    const oids = await this.describe();
    await this.checkSlot(readUpTo);
    await checkStillPublished(this.session, this.table, this.from.log);
    const { gone } = this;
    if (gone === undefined) {
      if (oids.length > 0) this.gone = { oids, lsn: this.slot!.end };
    } else if (readUpTo() >= gone.lsn) {
      this.leaves = this.leaves.filter((oid) => !(gone.oids.includes(oid) && oids.includes(oid)));
      this.gone = undefined;
    }
  }

  async checkSlot(readUpTo: () => bigint): Promise<void> {
    this.slot = await slotThatHas(this.session, this.settings.follow!.slot, readUpTo);
  }

  /** Reads the catalog again, and resolves with the leaves that are no longer in it. */
  async describe(): Promise<number[]> {
    const table = await describeSource(this.session, this.settings.table);
    if (table.oid !== this.from.log.table) {
      throw new MillraceError(`${table.name} is not the table that the source has read. Was it dropped? ${READ_ANEW}`);
    }
    checkSameKey(this.from, table.name, table.key);
    if (this.settings.fields === undefined && String(keyTypesOf(table)) !== String(this.from.log.keyTypes)) {
      throw new MillraceError(
        `The type of the key of ${table.name} has changed, so a change might not find its row in the job: 1 and 1n ` +
          "are different keys. Give the source `columns`, with the type that the job's keys have, such as 'int'.",
      );
    }
    for (const { name } of this.settings.fields ?? []) columnOf(table, name);
    this.table = table;
    const present = new Set(table.leaves.map(({ oid }) => oid));
    const gone = this.leaves.filter((oid) => !present.has(oid));
    if (gone.length > 0) this.meetRemoval('has had a partition dropped or detached');
    if (gone.length + present.size > this.leaves.length) this.leaves = [...gone, ...present];
    return gone;
  }

  /** `what` follows the table's name. */
  meetRemoval(what: string): void {
    if (this.settings.follow!.ignoresTruncation) return;
    throw new MillraceError(
      `${this.table.name} ${what}, and the log does not say which rows went. To go on with those rows still in the ` +
        `job, give the source \`onTruncate: 'ignore'\`. ${READ_ANEW}`,
    );
  }
}
