/**
 * An append-only table as the target of a lookup, by any of its columns. Its rows have no key, so an entry's key is those
 * columns, the stamp of the update that brought the row, and the row's number in that update.
 */
import { randomInt } from 'node:crypto';
import { MillraceError, show } from '../../../base/errors.js';
import type { ConnectorContext } from '../../../contracts/connector.js';
import type { ExternalLookup, IndexPosition, IndexUpdate } from '../../../contracts/internal/external-table.js';
import { keyGroupAt, type Scalar } from '../../../data/stored/key.js';
import type { Cell } from '../../../formats/parquet/cells.js';
import { isNested } from '../../../formats/parquet/nesting.js';
import { type Contents, inWrittenOrder } from '../contents.js';
import type { Declaration, Opened } from '../declaration.js';
import { withDefaults } from '../defaults.js';
import { hashRow, placeOfHash } from '../format/binary-row.js';
import { sequenceOf, type Tuple } from '../format/cells.js';
import { ADDED, type FileEntry } from '../format/manifest-records.js';
import { type Column, namesOf } from '../format/schema.js';
import type { Snapshot } from '../format/snapshots.js';
import type { Table } from '../table.js';
import { IndexUpdates, stampOf } from './index-updates.js';
import { KeyReader, scalarOf } from './lookup.js';

/** An entry is a tuple that has its stamp in place of its kind, and its number in place of its sequence number. */
const stampIn = (entry: unknown): number => (entry as Tuple).at(-2) as number;

export class KeylessLookup implements ExternalLookup {
  readonly fields: number;
  private opened!: Opened;
  private given!: KeyReader;
  private updates!: KeylessUpdates;

  constructor(
    private readonly declaration: Declaration,
    private readonly names: readonly string[],
  ) {
    const usable = declaration.declaredSchema('A lookup').columns.filter(({ type }) => !isNested(type));
    this.fields = names.length + 2;
    if (names.every((name) => usable.some((column) => column.name === name))) return;
    throw new MillraceError(
      `The key ${show(names)} does not fit the table ${declaration.location}, which is append-only. Give keyBy fields ` +
        `that are named as its columns are: ${namesOf(usable)}.`,
    );
  }

  async open({ signal }: ConnectorContext): Promise<void> {
    this.opened = await this.declaration.open(signal);
    const fields = this.names.map((name) => this.opened.rows.field(name));
    this.given = new KeyReader(this.names, fields);
    this.updates = new KeylessUpdates(
      this.opened.table,
      fields.map(({ column }) => column),
    );
  }

  readKey(record: unknown, key: Scalar[]): string | undefined {
    return this.given.read(record, key);
  }

  keyGroup(): number {
    return this.updates.keyGroupOf(this.given.cells);
  }

  entryKey(entry: unknown, key: Scalar[]): number {
    const { columns } = this.updates;
    for (let i = 0; i < columns.length; i++) key[i] = scalarOf((entry as Tuple)[columns[i]!.place]!);
    key[columns.length] = stampIn(entry);
    key[columns.length + 1] = sequenceOf(entry as Tuple);
    return this.updates.keyGroupOf(entry as Tuple);
  }

  merge(_held: unknown, entry: unknown): unknown {
    return entry;
  }

  rowOf(entry: unknown): unknown {
    return this.updates.hides(stampIn(entry)) ? undefined : this.opened.rows.rowOf(entry as Tuple);
  }

  updatesSince(position: IndexPosition | undefined, keyGroups: ReadonlySet<number>): AsyncIterable<IndexUpdate> {
    return this.updates.since(position, keyGroups);
  }

  pause(): Promise<void> {
    return this.opened.table.pause();
  }
}

class KeylessUpdates extends IndexUpdates {
  /** While the table is loaded anew, the index has its rows twice. Lookups see the old ones until the new are whole. */
  hides: (stamp: number) => boolean = () => false;

  constructor(
    table: Table,
    readonly columns: readonly Column[],
  ) {
    super(
      table,
      columns.map(({ name }) => name),
    );
  }

  keyGroupOf(cells: readonly Cell[]): number {
    return keyGroupAt(placeOfHash(hashRow(this.columns, cells)));
  }

  protected override async *follow(snapshot: Snapshot, keyGroups: ReadonlySet<number>): AsyncGenerator<IndexUpdate> {
    const { table } = this;
    const { id, commitKind, indexManifest } = snapshot;
    if (commitKind === 'ANALYZE') return;
    // A compaction's files change no rows. Its vectors may: older releases commit those of a DELETE as a compaction.
    const entries = commitKind === 'COMPACT' ? [] : await table.entriesOf(snapshot, 'delta');
    const hasNewVectors = indexManifest && (id === 1 || indexManifest !== (await table.snapshot(id - 1)).indexManifest);
    if (hasNewVectors || entries.some(({ _KIND }) => _KIND !== ADDED)) {
      yield* this.load(await table.contentsOf(snapshot), keyGroups);
      return;
    }
    for (const [i, file] of entries.entries()) yield* this.entriesOf([file], stampOf(id, i), keyGroups);
  }

  protected override async *load(contents: Contents, keyGroups: ReadonlySet<number>): AsyncGenerator<IndexUpdate> {
    const stamp = -randomInt(1, 2 ** 48);
    this.hides = (other) => other === stamp;
    yield* this.entriesOf(inWrittenOrder(contents.files), stamp, keyGroups);
    this.hides = (other) => other !== stamp;
    yield { kind: 'sweep', stamp, covers: () => true };
    this.hides = () => false;
  }

  private async *entriesOf(
    files: readonly FileEntry[],
    stamp: number,
    keyGroups: ReadonlySet<number>,
  ): AsyncGenerator<IndexUpdate> {
    const { table, columns } = this;
    let count = 0;
    for (const file of files) {
      for await (const batch of table.tuplesOf(file)) {
        const tuples = batch.map((tuple) => withDefaults(tuple, table.readDefaults));
        for (const tuple of tuples) tuple.splice(-2, 2, stamp, count++);
        // No record's key is null.
        const isOwn = (tuple: Tuple): boolean =>
          columns.every(({ place }) => tuple[place] !== null) && keyGroups.has(this.keyGroupOf(tuple));
        yield { kind: 'entries', entries: tuples.filter(isOwn), stamp };
      }
    }
  }
}
