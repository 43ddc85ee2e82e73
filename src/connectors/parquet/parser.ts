import { fstatSync } from 'node:fs';
import type { Decoded } from '../../contracts/connector.js';
import { type ReadRange, rangesOf } from '../../formats/parquet/read/footer.js';
import { type Declared, originsOf } from '../../formats/parquet/read/origins.js';
import { rowMaker } from '../../formats/parquet/read/rows.js';
import { Scan } from '../../formats/parquet/read/scan.js';
import type { Values } from '../../formats/parquet/read/values.js';
import { withDescriptor } from '../../formats/read-range.js';
import { checkedFooter, inFile, type Known, stampOf } from './file.js';
import { OpenScans } from './open-scans.js';

/** Names `count` rows from `row` on. It has none of their bytes, which its worker reads from the file. */
export interface RowBlock extends Known {
  readonly path: string;
  readonly stamp: string;
  readonly count: number;
  readonly isLast: boolean;
}

/** Makes the rows of the blocks that come to one worker. It decodes only the pages that those are in. */
export class BlockParser<Row> {
  private readonly scans = new OpenScans<Scan>();
  private readonly rowsOf: ReturnType<typeof rowMaker<Row>>;

  constructor(private readonly declared: Declared) {
    this.rowsOf = rowMaker(declared.columns);
  }

  parse(block: RowBlock): Decoded<Row> {
    return this.rowsOf(
      inFile(block.path, () => this.slicesOf(block)),
      block.path,
      block.row,
    );
  }

  private slicesOf(block: RowBlock): Values[][] {
    const { path, sizeBytes } = block;
    const name = `${block.stamp} ${block.footerCrc} ${path}`;
    const read: ReadRange = (start, end) => withFile(block, (fd) => rangesOf(fd)(start, end));
    let scan = this.scans.take(name);
    if (scan === undefined) {
      const footer = withFile(block, (fd) => checkedFooter(path, fd, sizeBytes, block));
      scan = new Scan(footer, originsOf(path, footer, this.declared));
    }
    const slices: Values[][] = [];
    for (let done = 0; done < block.count; done += slices.at(-1)![0]!.length) {
      slices.push(scan.next(read, block.row + done, block.count - done));
    }
    if (!block.isLast) this.scans.keep(name, scan);
    return slices;
  }
}

/** Most blocks are within pages that are already decoded, so the file is opened only when it is needed. */
function withFile<Result>(block: RowBlock, use: (fd: number) => Result): Result {
  return withDescriptor(block.path, (fd) => {
    const stats = fstatSync(fd, { bigint: true });
    if (stampOf(stats) !== block.stamp) checkedFooter(block.path, fd, Number(stats.size), block);
    return use(fd);
  });
}
