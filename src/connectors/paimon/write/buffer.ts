/** Gathers tuples for any number of partitions and buckets, within one bound, and writes them as level-0 files. */
import { lastSequenceIn } from '../contents.js';
import { BucketAssigner, type Seat } from '../dynamic/assigner.js';
import { serializeRow } from '../format/binary-row.js';
import { DELETE, kindOf, type Tuple, weighTuple } from '../format/cells.js';
import type { FileEntry } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import { checkBuckets } from './append.js';
import { FileRoller, type Written } from './files.js';
import { PackedTuples, type Page } from './packed-tuples.js';

const PILE_BYTES = 1000;
const BATCH_TUPLES = 1024;
/**
 * All workers write to a dynamic bucket, and each checkpoint's files must have higher sequence numbers than the last one's.
 * So each checkpoint's begin at a multiple of this, however many files the other workers have written.
 */
const SEQUENCES_PER_CHECKPOINT = 2 ** 16;

interface Pile {
  readonly partition: Buffer;
  readonly bucket: number;
  readonly tuples: PackedTuples;
  sizeBytes: number;
}

export class WriteBuffer {
  /** The buffered tuples by partition, and then by bucket. Those of dynamic buckets wait together, as bucket 0. */
  private readonly piles = new Map<unknown, Map<number, Pile>>();
  /** They are at most the pages that were in use at once, each about half of what its tuples count for. */
  private readonly spares: Page[] = [];
  private sizeBytes = 0;
  private sequence = -1;
  private written: Written = { files: [], changelog: [] };
  private readonly assigner: BucketAssigner | undefined;

  constructor(
    private readonly table: Table,
    private readonly limitBytes: number,
    seat: Seat = { worker: 0, workers: 1 },
  ) {
    this.assigner = table.schema.isDynamic ? new BucketAssigner(table, seat) : undefined;
  }

  add(tuple: Tuple): void {
    const pile = this.pileOf(tuple);
    const sizeBytes = weighTuple(tuple);
    // A tuple has no sequence number yet, so its key's hash waits in that place.
    if (this.assigner !== undefined) tuple[tuple.length - 1] = this.table.hashOf(tuple);
    pile.tuples.add(tuple);
    pile.sizeBytes += sizeBytes;
    this.sizeBytes += sizeBytes;
  }

  /** If the buffer is full, writes its largest piles, which make the best files. */
  makeRoom(): Promise<void> | undefined {
    return this.sizeBytes > this.limitBytes ? this.flush(this.limitBytes / 2) : undefined;
  }

  /** Writes all, and returns the files since the last call. */
  async take(): Promise<Written> {
    await this.flush(0);
    this.spares.length = 0;
    this.assigner?.noteCheckpoint();
    this.sequence = this.roundedUp(this.sequence + Number(this.assigner !== undefined));
    const { written } = this;
    this.written = { files: [], changelog: [] };
    return written;
  }

  private pileOf(tuple: Tuple): Pile {
    const { partition } = this.table.schema;
    const only = partition.length === 1 ? tuple[partition[0]!.place] : undefined;
    const name = partition.length > 1 ? serializeRow(partition, tuple).toString('latin1') : only;
    const bucket = this.table.bucketOf(tuple);
    let piles = this.piles.get(name);
    if (piles === undefined) {
      piles = new Map();
      this.piles.set(name, piles);
    }
    let pile = piles.get(bucket);
    if (pile === undefined) {
      pile = {
        partition: serializeRow(partition, tuple),
        bucket,
        tuples: new PackedTuples(tuple.length, this.spares),
        sizeBytes: PILE_BYTES,
      };
      piles.set(bucket, pile);
      this.sizeBytes += PILE_BYTES;
    }
    return pile;
  }

  private async flush(leftBytes: number): Promise<void> {
    const { table } = this;
    if (this.sizeBytes === 0) return;
    const all = [...this.piles].flatMap(([name, piles]) => [...piles.values()].map((pile) => ({ name, pile })));
    await this.assigner?.forgetCommitted();
    const contents = await table.latest();
    const added = all.map(({ pile }) => ({ _PARTITION: pile.partition, _TOTAL_BUCKETS: table.schema.buckets }));
    checkBuckets(table, contents, added);
    this.sequence = Math.max(this.sequence, this.roundedUp(lastSequenceIn(contents.files)));
    all.sort((a, b) => a.pile.sizeBytes - b.pile.sizeBytes);
    while (this.sizeBytes > leftBytes) {
      const { name, pile } = all.pop()!;
      const piles = this.piles.get(name)!;
      if (piles.delete(pile.bucket) && piles.size === 0) this.piles.delete(name);
      this.sizeBytes -= pile.sizeBytes;
      await this.write(pile);
      pile.tuples.release();
    }
  }

  /** The last sequence number of the checkpoint that has this one. */
  private roundedUp(sequence: number): number {
    const step = this.assigner === undefined ? 1 : SEQUENCES_PER_CHECKPOINT;
    return (Math.floor(sequence / step) + 1) * step - 1;
  }

  private async write(pile: Pile): Promise<void> {
    const { table, assigner } = this;
    const { columns, key, isAppendOnly } = table.schema;
    if (isAppendOnly) return this.writeAsTheyCame(pile);
    const order = pile.tuples.orderBy(key);
    if (assigner === undefined) return void (await this.writeSorted(pile, order));
    for (const share of await assigner.divide(pile.partition, pile.tuples.integersAt(columns.length + 1), order))
      await assigner.note(await this.writeSorted({ ...pile, bucket: share.bucket }, share.order), share);
  }

  private async writeAsTheyCame({ partition, bucket, tuples }: Pile): Promise<void> {
    const roller = new FileRoller(this.table, { kind: 'data', partition, bucket });
    for (let next = 0; next < tuples.count; next += BATCH_TUPLES) {
      const indexes = new Int32Array(Math.min(BATCH_TUPLES, tuples.count - next)).map((_, i) => next + i);
      await roller.add(tuples.tuplesAt(indexes));
    }
    this.written.files.push(...(await roller.end()));
  }

  /** Returns the data files. Each one's rows have one sequence number, which is higher than that of the file before it. */
  private async writeSorted({ partition, bucket, tuples }: Pile, order: Int32Array): Promise<FileEntry[]> {
    const { table, written } = this;
    const begin = (kind: 'data' | 'changelog') => {
      const sequence = ++this.sequence;
      const roller = new FileRoller(table, { kind, partition, bucket }, true);
      const add = (rows: readonly Tuple[]): Promise<unknown> => {
        for (const row of rows) row[row.length - 1] = sequence;
        return roller.add(rows);
      };
      return { add, end: () => roller.end() };
    };
    if (table.producer === 'input') {
      const changelog = begin('changelog');
      for (const batch of batchesOf(table, tuples, order)) await changelog.add(batch);
      written.changelog.push(...(await changelog.end()));
    }
    const files = [begin('data'), begin('data')];
    for (const batch of batchesOf(table, tuples, order)) {
      for (const [i, rows] of mergedByKey(table, batch).entries()) await files[i]!.add(rows);
    }
    const before = written.files.length;
    for (const file of files) written.files.push(...(await file.end()));
    return written.files.slice(before);
  }
}

/** The tuples in that order. All those of one key are in one batch. */
function* batchesOf({ schema }: Table, tuples: PackedTuples, order: Int32Array): Generator<Tuple[]> {
  for (let next = 0; next < order.length; ) {
    const batch = tuples.tuplesAt(order.subarray(next, next + BATCH_TUPLES));
    for (next += batch.length; next < order.length; next++) {
      const [tuple] = tuples.tuplesAt(order.subarray(next, next + 1));
      if (schema.compareKeys(tuple!, batch.at(-1)!) !== 0) break;
      batch.push(tuple!);
    }
    yield batch;
  }
}

/** One record for each key. Where a deletion empties a row, it goes into a file before that of what follows it. */
function mergedByKey({ schema, engine }: Table, sorted: readonly Tuple[]): [deletions: Tuple[], rows: Tuple[]] {
  const deletions: Tuple[] = [];
  const rows: Tuple[] = [];
  for (let start = 0, end = 1; start < sorted.length; start = end++) {
    while (end < sorted.length && schema.compareKeys(sorted[start]!, sorted[end]!) === 0) end++;
    if (!engine.clearsOnDelete) {
      rows.push(end - start === 1 ? sorted[start]! : engine.merge(sorted.slice(start, end)));
      continue;
    }
    const records = engine.inOrder(sorted.slice(start, end));
    const cut = records.findLastIndex((record) => kindOf(record) === DELETE);
    if (cut >= 0) deletions.push(engine.cleared(records[cut]!));
    if (cut + 1 < records.length) rows.push(engine.merge(records.slice(cut + 1)));
  }
  return [deletions, rows];
}
