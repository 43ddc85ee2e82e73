/** Gathers tuples for any number of partitions and buckets, within one bound, and writes them as level-0 files. */
import { lastSequenceIn } from '../contents.js';
import { serializeRow } from '../format/binary-row.js';
import { DELETE, kindOf, type Tuple, weighTuple } from '../format/cells.js';
import type { Table } from '../table.js';
import { checkBuckets } from './append.js';
import { FileRoller, type Written } from './files.js';
import { PackedTuples, type Page } from './packed-tuples.js';

const PILE_BYTES = 1000;
const BATCH_TUPLES = 1024;

interface Pile {
  readonly partition: Buffer;
  readonly bucket: number;
  readonly tuples: PackedTuples;
  sizeBytes: number;
}

export class WriteBuffer {
  /** The buffered tuples by partition, and then by bucket. */
  private readonly piles = new Map<unknown, Map<number, Pile>>();
  /** They are at most the pages that were in use at once, each about half of what its tuples count for. */
  private readonly spares: Page[] = [];
  private sizeBytes = 0;
  private sequence = -1;
  private written: Written = { files: [], changelog: [] };

  constructor(
    private readonly table: Table,
    private readonly limitBytes: number,
  ) {}

  add(tuple: Tuple): void {
    const pile = this.pileOf(tuple);
    const sizeBytes = weighTuple(tuple);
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
    const contents = await table.latest();
    const added = all.map(({ pile }) => ({ _PARTITION: pile.partition, _TOTAL_BUCKETS: table.schema.buckets }));
    checkBuckets(table, contents, added);
    this.sequence = Math.max(this.sequence, lastSequenceIn(contents.files));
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

  /** Each file's rows have one sequence number, which is higher than that of the file before it. */
  private async write({ partition, bucket, tuples }: Pile): Promise<void> {
    const { table, written } = this;
    const order = tuples.orderBy(table.schema.key);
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
    for (const file of files) written.files.push(...(await file.end()));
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
