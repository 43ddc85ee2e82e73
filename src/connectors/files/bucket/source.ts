import type { BlockRead, BlockSource, ConnectorContext } from '../../../contracts/connector.js';
import { BLOCK_BYTES, type Block, type Format } from '../../../formats/text/blocks.js';
import type { S3Options } from '../../../objects/s3/settings.js';
import { FileCutter } from '../file-cutter.js';
import { OBJECT_POSITION_VERSION, type TextObjectPosition } from '../stored/object-position.js';
import { BucketListing } from './listing.js';
import { ObjectWindow } from './object-window.js';

/** A source with one split for each object that `glob` matches. */
export function bucketSource<Row, Layout>(
  glob: string,
  format: Format<Row, Layout>,
  s3: S3Options | undefined,
): BlockSource<Row, TextObjectPosition, Block<Layout>> {
  const listing = new BucketListing(glob, s3);
  let openCount = 0;

  async function* read(
    split: string,
    from: TextObjectPosition | undefined,
    context: ConnectorContext,
  ): AsyncGenerator<BlockRead<Block<Layout>, TextObjectPosition>> {
    const opened = await listing.open(split, context);
    const window = new ObjectWindow(split, opened, () => openCount);
    const cutter = new FileCutter(format, BLOCK_BYTES);
    openCount++;
    try {
      for (let position = from; ; ) {
        const cut = await window.fetching(() => cutter.cut(window, position));
        if (cut === undefined) return;
        position = { ...cut.next, version: OBJECT_POSITION_VERSION, tag: opened.object.tag };
        yield { block: cut.block, position, pending: cut.pending };
      }
    } finally {
      openCount--;
    }
  }

  return {
    ...listing.splitting<TextObjectPosition>(),
    read,
    parse: (block) => format.parse(block),
  };
}
