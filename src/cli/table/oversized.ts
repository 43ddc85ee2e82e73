/** One worker writes and compacts a bucket, so a large one is slow. Paimon advises 200 MB to 1 GB. */

import { byteSize, grouped } from '../../base/figures.js';
import { type Contents, sizeOf } from '../../connectors/paimon/contents.js';
import { bucketFolder } from '../../connectors/paimon/format/paths.js';
import type { Table } from '../../connectors/paimon/table.js';
import { countRuns } from '../../connectors/paimon/upkeep/pick.js';
import { warn } from '../print.js';

const MAX_BUCKET_BYTES = 2 ** 30;
/** Leaves room to grow. */
const ADVISED_BUCKET_BYTES = 2 ** 29;

/** Prints one warning for all oversized buckets. Returns whether there was any. */
export function warnOfOversized({ schema }: Table, { trees }: Contents): boolean {
  if (schema.buckets < 0) return false;
  const oversized = [...trees.values()]
    .map((tree) => ({ ...tree, sizeBytes: sizeOf(tree.files) }))
    .filter(({ sizeBytes }) => sizeBytes > MAX_BUCKET_BYTES)
    .sort((a, b) => b.sizeBytes - a.sizeBytes);
  if (oversized.length === 0) return false;
  const { partition, bucket, files, sizeBytes } = oversized[0]!;
  const others = oversized.length > 1 ? `, and is the largest of ${grouped(oversized.length)} oversized buckets` : '';
  const shrink =
    countRuns(files) > 1
      ? 'If it has many replaced rows, `millrace table compact --full` shrinks it. Otherwise copy'
      : 'Copy';
  const buckets = Math.ceil((schema.buckets * sizeBytes) / ADVISED_BUCKET_BYTES);
  warn(
    `${bucketFolder(schema, partition, bucket)} holds ${byteSize(sizeBytes)}${others}. A bucket above 1 GB is slow ` +
      `to read and to compact. ${shrink} the rows to a new table with more buckets: \`millrace table show DIR --json | ` +
      `millrace table import NEW - --columns ... --key ... --option bucket=${buckets}\`.`,
  );
  return true;
}
