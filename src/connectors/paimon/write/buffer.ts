/** Gathers tuples for any number of partitions and buckets, within one bound, and writes them as level-0 files. */
import { lastSequenceIn } from '../contents.js';
import { serializeRow } from '../format/binary-row.js';
import { DELETE, kindOf, type Tuple, weighTuple } from '../format/cells.js';
import type { FileEntry } from '../format/manifest-records.js';
import type { Table } from '../table.js';
import { checkBuckets } from './append.js';
import { FileRoller, type Written } from './files.js';

const PILE_BYTES = 400;

interface Pile {
  readonly partition: Buffer;
  readonly bucket: number;
  readonly tuples: Tuple[];
  sizeBytes: number;
}

export class WriteBuffer {
  /** The buffered tuples by partition, and then by bucket. */
  private readonly piles = new Map<unknown, Map<number, Pile>>();
  private sizeBytes = 0;
  private sequence = -1;
  private written: Written = { files: [], changelog: [] };

  constructor(
    private readonly table: Table,
    private readonly limitBytes: number,
  ) {}

  /** The buffer takes ownership of the tuple, and will change it. */
  add(tuple: Tuple): void {
    const pile = this.pileOf(tuple);
    const sizeBytes = weighTuple(tuple);
    pile.tuples.push(tuple);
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
    const { written } = this;
    this.written = { files: [], changelog: [] };
    return written;
  }

  private pileOf(tuple: Tuple): Pile {
    const { partition } = this.table.schema;
    const name =
      partition.length > 1 ? serializeRow(partition, tuple).toString('latin1') : tuple[partition[0]?.place ?? Infinity];
    const bucket = this.table.bucketOf(tuple);
    if (!this.piles.has(name)) this.piles.set(name, new Map());
    const piles = this.piles.get(name)!;
    let pile = piles.get(bucket);
    if (pile === undefined) {
      pile = { partition: serializeRow(partition, tuple), bucket, tuples: [], sizeBytes: PILE_BYTES };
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
    }
  }

  private async write({ partition, bucket, tuples: unsorted }: Pile): Promise<void> {
    const { table, written } = this;
    const tuples = sortedByKey(table, unsorted);
    const writeFile = async (kind: 'data' | 'changelog', rows: readonly Tuple[]): Promise<FileEntry[]> => {
      const sequence = ++this.sequence;
      for (const row of rows) row[row.length - 1] = sequence;
      return (await new FileRoller(table, { kind, partition, bucket }, true).add(rows)).end();
    };
    if (table.producer === 'input') written.changelog.push(...(await writeFile('changelog', tuples)));
    for (const rows of mergedByKey(table, tuples)) written.files.push(...(await writeFile('data', rows)));
  }
}

/** A stable sort. A leading integer is compared in a typed array, which stays in the CPU cache as tuples do not. */
function sortedByKey({ schema: { key, compareKeys } }: Table, tuples: Tuple[]): Tuple[] {
  const { place, type } = key[0]!;
  if (type.kind !== 'integer') return tuples.sort(compareKeys);
  const leading = Float64Array.from(tuples, (tuple) => Number(tuple[place]));
  const order = tuples.map((_, i) => i);
  order.sort((a, b) => leading[a]! - leading[b]! || compareKeys(tuples[a]!, tuples[b]!));
  return order.map((i) => tuples[i]!);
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
