/** Checkpoints hold positions and split names like these. Add to them, and never change one. */
import { execFileSync } from 'node:child_process';
import { copyFileSync, utimesSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type BlockSource, csv, jsonl } from 'millrace';
import { parquet } from 'millrace/parquet';
import { describe, expect, onTestFinished, test } from 'vitest';
import { splitOf } from '../../../src/connectors/kafka/stored/splits.js';
import { context, fileWith } from '../../connectors/drive.js';
import { Rerun } from '../../connectors/rerun.js';
import { folderWith } from '../../harness/child.js';

/** Each position is after the second record. */
const CASES = [
  {
    name: 'csv',
    sourceOf: (path: string, follow = false) => csv(path, { n: 'int' }, { follow }),
    text: 'n\n1\n2\n3\n',
    nextLine: 4,
    ofFile: { version: 1, offset: 6, line: 4, headCrc: 2166976597, tailCrc: 2166976597 },
    ofPipe: { version: 1, offset: 6, line: 4, crc: 2166976597 },
    ofFollowed: { version: 1, offset: 6, line: 4, head: 'n\n1\n2\n', tailCrc: 2166976597 },
  },
  {
    name: 'jsonl',
    sourceOf: (path: string, follow = false) => jsonl(path, { follow }),
    text: '{"n":1}\n{"n":2}\n{"n":3}\n',
    nextLine: 3,
    ofFile: { version: 1, offset: 16, line: 3, headCrc: 3197683269, tailCrc: 3197683269 },
    ofPipe: { version: 1, offset: 16, line: 3, crc: 3197683269 },
    ofFollowed: { version: 1, offset: 16, line: 3, head: '{"n":1}\n{"n":2}\n', tailCrc: 3197683269 },
  },
];

/** The first records after a position, and where the first of them is. */
async function nextOf(source: BlockSource<unknown>, split: string, from: unknown): Promise<unknown> {
  const abort = new AbortController();
  onTestFinished(() => abort.abort());
  for await (const { block, pending } of source.read(split, from, context({ signal: abort.signal }))) {
    const { records, rejects = [], locate } = source.parse(block);
    expect(rejects).toEqual([]);
    if (records.length > 0 || pending === 0) return [records, locate?.(0)];
  }
  return undefined;
}

const ID = '1d7uc-dnx1k719t9j9';
const AS_LAST_SEEN = { id: ID, unreadBytes: 0, modifiedMs: 1_700_000_000_000.5, past: [] };

describe.each(CASES)('$name resumes from a stored position', ({ sourceOf, text, nextLine, ...stored }) => {
  const third = (path: string) => [[{ n: 3 }], `${path}:${nextLine}`];

  test('in a file', async () => {
    const path = join(folderWith({ input: text }), 'input');
    expect(await nextOf(sourceOf(path), path, stored.ofFile)).toEqual(third(path));
  });

  test('in a pipe', async () => {
    const path = join(folderWith(), 'input');
    execFileSync('mkfifo', [path]);
    const [next] = await Promise.all([nextOf(sourceOf(path), path, stored.ofPipe), writeFile(path, text)]);
    expect(next).toEqual(third(path));
  });

  test('in a followed file, of which this is a copy', async () => {
    const path = join(folderWith({ input: text }), 'input');
    const position = { ...stored.ofFollowed, ...AS_LAST_SEEN };
    expect(await nextOf(sourceOf(path, true), `${path}#${ID}`, position)).toEqual(third(path));
  });

  test('unless a later release stored it', async () => {
    const path = join(folderWith({ input: text }), 'input');
    execFileSync('mkfifo', [`${path}.pipe`]);
    const refusal = /position of csv\(\) or jsonl\(\) in version 2.*Upgrade Millrace/;
    await expect(nextOf(sourceOf(path), path, { version: 3 })).rejects.toThrow(/in version 3.*Upgrade Millrace/);
    await expect(nextOf(sourceOf(`${path}.pipe`), `${path}.pipe`, { version: 2 })).rejects.toThrow(refusal);
    await expect(nextOf(sourceOf(path, true), `${path}#${ID}`, { version: 3 })).rejects.toThrow(/version 3.*Upgrade/);
  });
});

describe('gzip resumes from a stored position', () => {
  const { sourceOf, ofPipe } = CASES[0]!;
  /** The text of that case. */
  const zipped = Buffer.from('1f8b0800000000000203cbe332e432e232e60200d5c7aec208000000', 'hex');
  const place = { version: 1, offset: 28, unzippedOffset: 6, line: 4, tailCrc: 1200470145 };
  const third = (path: string) => [[{ n: 3 }], `${path}:4`];

  test('in a file', async () => {
    const path = fileWith(zipped);
    expect(await nextOf(sourceOf(path), path, { ...place, headCrc: 1200470145 })).toEqual(third(path));
  });

  test('in a pipe, where it is that of the content', async () => {
    const path = join(folderWith(), 'input');
    execFileSync('mkfifo', [path]);
    const [next] = await Promise.all([nextOf(sourceOf(path), path, ofPipe), writeFile(path, zipped)]);
    expect(next).toEqual(third(path));
  });

  test('in a followed file', async () => {
    const path = fileWith(zipped);
    const position = { ...place, ...AS_LAST_SEEN, head: zipped.toString('latin1'), unreadBytes: 2 };
    expect(await nextOf(sourceOf(path, true), `${path}#${ID}`, position)).toEqual(third(path));
  });
});

describe('a finished file is found again from a position of version 2', () => {
  const file = {
    path: '/data/input',
    relativePath: 'input',
    id: '1dij5-dnzqgtl9ji09',
    modifiedMs: 1_700_000_000_000,
    stamp: '1dij5-6-dnzqgtlbmtun-dnzqgtlbmtun',
  };
  const ofText = { version: 2, line: 4, crc: 2166976597 };
  const finished = (position: object) => new Rerun([{ name: 'input', position, isDone: true }]);

  test.each([
    { ...ofText, offset: 6, headCrc: 2166976597, tailCrc: 2166976597, file: { ...file, sizeBytes: 6 } },
    {
      ...ofText,
      offset: 26,
      unzippedOffset: 6,
      headCrc: 1465247648,
      tailCrc: 1465247648,
      file: { ...file, sizeBytes: 26 },
    },
  ])('of csv, at offset $offset', async (position) => {
    const path = fileWith(CASES[0]!.text);
    utimesSync(path, 1_700_000_000, 1_700_000_000);
    expect(await finished(position).run(csv(path, { n: 'int' }))).toEqual([3]);
  });

  test('of parquet', async () => {
    const path = fileWith('');
    copyFileSync(new URL('../../connectors/parquet/stored/numbers.parquet', import.meta.url), path);
    utimesSync(path, 1_700_000_000, 1_700_000_000);
    const position = {
      version: 2,
      row: 2,
      sizeBytes: 168,
      footerCrc: 4148930152,
      crc: 3398130486,
      file: { ...file, sizeBytes: 168 },
    };
    expect(await finished(position).run(parquet(path, { n: 'int' }))).toEqual([]);
  });
});

test.each([
  ['orders.eu-1/3', undefined, undefined],
  ['orders.eu-1/3@1500', 1500, undefined],
  ['orders.eu-1/3@..2000', undefined, 2000],
  ['orders.eu-1/3@1500..2000', 1500, 2000],
])('the Kafka split %s keeps its meaning', (name, start, end) => {
  expect(splitOf(name)).toEqual({ topic: 'orders.eu-1', partition: 3, start, end });
});
