import type { ConnectorContext } from '../../../contracts/connector.js';
import { type PreparedFiles, packFiles } from '../stored/prepared.js';
import type { Table } from '../table.js';
import { Background } from '../upkeep/background.js';
import { WriteBuffer } from './buffer.js';

/** The part of a writer's memory that caches the index of dynamic buckets. */
const INDEX_SHARE = 1 / 3;

/** One worker's writing to one table, and the upkeep of its buckets. */
export class TableWriter extends WriteBuffer {
  private readonly background: Background;

  constructor(table: Table, context: ConnectorContext, commitEveryMs: number) {
    const indexBytes = table.schema.isDynamic ? context.bufferBytes * INDEX_SHARE : 0;
    super(
      table,
      Math.min(context.bufferBytes - indexBytes, table.schema.options.sizeBytes('write-buffer-size')),
      context,
    );
    table.hashFiles.limitBytes = indexBytes;
    this.background = new Background(table, context, commitEveryMs);
  }

  async prepare(): Promise<PreparedFiles | undefined> {
    await this.background.keepsUp();
    const written = await this.take();
    if (written.files.length === 0) return undefined;
    this.background.expectCommit();
    return packFiles(written);
  }

  close(): Promise<void> {
    return this.background.ended;
  }
}
