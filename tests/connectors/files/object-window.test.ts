import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { ObjectWindow } from '../../../src/connectors/files/bucket/object-window.js';
import { FileCutter } from '../../../src/connectors/files/file-cutter.js';
import { jsonlFormat } from '../../../src/connectors/files/jsonl.js';

test('a zipped object whose first line is longer than its share of the window is fetched once', async () => {
  const records = Array.from({ length: 10_000 }, (_, id) => ({ id: createHash('md5').update(`${id}`).digest('hex') }));
  const bytes = gzipSync(JSON.stringify(records));
  let fetchedBytes = 0;
  const store = {
    async read(_path, { offset, sizeBytes }) {
      fetchedBytes += sizeBytes;
      if (fetchedBytes > bytes.length) throw new Error('Bytes are fetched again.');
      return bytes.subarray(offset, offset + sizeBytes);
    },
  };
  const window = new ObjectWindow('a', { store, object: { path: 'a', sizeBytes: bytes.length } }, () => 1000);
  const format = jsonlFormat({});
  const cutter = new FileCutter(format, 65_536);
  const { block } = await window.fetching(() => cutter.cut(window, undefined));
  expect(format.parse(block).records[0]).toEqual(records[0]);
});
