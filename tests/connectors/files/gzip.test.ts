import { appendFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { csvFormat } from '../../../src/connectors/files/csv.js';
import { fileSource } from '../../../src/connectors/files/file-source.js';
import { followSource } from '../../../src/connectors/files/follow/follow-source.js';
import { csv, jsonl } from '../../../src/connectors/files/index.js';
import { unzipped } from '../../../src/formats/text/gunzip.js';
import { readBytes } from '../../formats/in-memory.js';
import { fileWith, parseAll, readAll, readsOf, temporaryFolder } from '../drive.js';
import { eventually, Following } from '../following.js';

const format = csvFormat({ n: 'int', note: 'string' }, {});
const rowsUpTo = (length: number) => Array.from({ length }, (_, n) => ({ n, note: `é\r\n${Math.sin(n)}` }));
const textOf = (rows: { n: number; note: string }[]): string =>
  `\ufeffTitle\r\nn,note\r\n${rows.map(({ n, note }) => `${n},"${note}"\r\n`).join('')}`;

function piecesOf(bytes: Buffer, cuts: number[]): Buffer[] {
  const bounds = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return bounds.slice(1).map((end, index) => bytes.subarray(bounds[index], end));
}

const cuts = fc.array(fc.nat(), { maxLength: 4 });
const membersOf = (text: string, at: number[]): Buffer =>
  Buffer.concat(piecesOf(Buffer.from(text), at).map((piece) => gzipSync(piece)));

test('any members give the rows and lines of their content, at any block size and from any position', () => {
  const path = fileWith('');
  const blockBytes = fc.integer({ min: 300, max: 20_000 });
  fc.assert(
    fc.property(fc.nat(900), cuts, blockBytes, fc.nat(), fc.boolean(), (count, at, sizeBytes, resumeAt, isEnded) => {
      const rows = rowsUpTo(count + 1);
      writeFileSync(path, membersOf(isEnded ? textOf(rows) : textOf(rows).trimEnd(), at));
      const source = fileSource(path, format, sizeBytes);
      const reads = [...readsOf(source, path)];
      const expected = { records: rows, lines: rows.map(({ n }) => 3 + 2 * n), rejects: [] };
      expect(parseAll(source, reads)).toEqual(expected);
      expect(reads.findIndex(({ pending }) => pending === 0)).toBe(reads.length - 1);
      const before = reads.slice(0, 1 + (resumeAt % reads.length));
      const after = readsOf(source, path, structuredClone(before.at(-1)!.position));
      expect(parseAll(source, [...before, ...after])).toEqual(expected);
    }),
    { seed: 3, numRuns: 40 },
  );
});

test('a damaged file is refused, or gives the right rows', () => {
  const rows = rowsUpTo(20);
  const whole = membersOf(textOf(rows), [300]);
  const place = fc.integer({ min: 2, max: whole.length - 1 });
  const firstMemberBytes = whole.lastIndexOf(whole.subarray(0, 4));
  const damaged = fc.oneof(
    place.filter((end) => end !== firstMemberBytes).map((end) => whole.subarray(0, end)),
    fc.tuple(place, fc.nat(255)).map(([at, byte]) => Buffer.from(whole).fill(byte, at, at + 1)),
  );
  const zeroed = Buffer.from(whole).fill(0, firstMemberBytes, firstMemberBytes + 1);
  fc.assert(
    fc.property(damaged, (bytes) => {
      let outcome: unknown;
      try {
        outcome = readBytes(format, bytes).records;
      } catch (error) {
        return void expect((error as Error).message).toMatch(/gzip data of in is (cut short|damaged).*in:\d/s);
      }
      expect(outcome).toEqual(rows);
    }),
    { seed: 4, numRuns: 400, examples: [[zeroed]] },
  );
});

test('zeros after the end are padding, and an empty content has no rows', () => {
  expect(readAll(jsonl(fileWith(Buffer.concat([gzipSync('1\n'), Buffer.alloc(10_000)])))).records).toEqual([1]);
  expect(readAll(jsonl(fileWith(gzipSync('')))).records).toEqual([]);
});

test('a resume far into a file goes there in steps that keep its position', () => {
  const member = gzipSync(`"${'x'.repeat(1000)}"\n`.repeat(1000));
  const path = fileWith(Buffer.concat(Array(20).fill(member)));
  const source = jsonl(path);
  const { position } = [...readsOf(source, path)].at(-1)!;
  appendFileSync(path, gzipSync('7\n'));
  const reads = [...readsOf(source, path, position)];
  expect(reads.length).toBeGreaterThan(1);
  for (const read of reads.slice(0, -1)) expect(read.position).toEqual(position);
  expect(parseAll(source, reads)).toEqual({ records: [7], lines: [20_001], rejects: [] });
});

test('a resume refuses another file, and a last line that has grown', () => {
  const path = fileWith(gzipSync('1\n2'));
  const source = jsonl(path);
  const { position } = [...readsOf(source, path)].at(-1)!;
  appendFileSync(path, gzipSync('3\n'));
  expect(() => [...readsOf(source, path, position)]).toThrow('in the middle of line 2');
  writeFileSync(path, gzipSync(textOf(rowsUpTo(9))));
  expect(() => [...readsOf(source, path, position)]).toThrow('was replaced');
});

test('a pipe gives its content in whatever chunks it comes, zipped or not', async () => {
  await fc.assert(
    fc.asyncProperty(fc.string({ unit: fc.constantFrom('\x1f', 'a') }), cuts, cuts, async (text, members, chunks) => {
      for (const bytes of [Buffer.from(text), membersOf(text, members)]) {
        const pipe = Readable.from(piecesOf(bytes, [1, ...chunks]));
        expect(String(await buffer(unzipped(pipe, 'stdin')))).toBe(text);
      }
    }),
    { seed: 5, numRuns: 100 },
  );
});

describe('a followed file', () => {
  test('gives each row once though it is read half written, and from any checkpoint', async () => {
    const path = fileWith('');
    const rows = rowsUpTo(600);
    const whole = membersOf(textOf(rows), [5000]);
    const source = followSource(path, format, 4000);
    let job = new Following(source);
    for (const piece of piecesOf(whole, [1, 12, 3000, whole.length - 4])) {
      await eventually(() => expect(job.reads.at(-1)?.[1]).toBe(0));
      const checkpoint = await job.stop();
      appendFileSync(path, piece);
      job = new Following(source, checkpoint);
    }
    await job.reaches(rows);
    job = new Following(source);
    await job.reaches(rows);
    expect(job.checkpoints.length).toBeGreaterThan(3);
    await Promise.all(job.checkpoints.map((checkpoint) => new Following(source, checkpoint).reaches(rows)));
    expect(job.rejects).toEqual([]);
  });

  test('goes on with a member that was added while the job was down', async () => {
    const path = fileWith(gzipSync('1\n2'));
    const source = jsonl(path, { follow: true });
    const job = new Following(source);
    await job.reaches([1]);
    const checkpoint = await job.stop();
    appendFileSync(path, gzipSync('3\n'));
    await new Following(source, checkpoint).reaches([1, 23]);
  });

  test.each([
    ['whole', 0, []],
    ['cut short after a line', 8, [expect.stringContaining('is cut short')]],
  ])('that is %s is checked to its end when it is rotated', async (_, missingBytes, errors) => {
    const zipped = gzipSync('1\n');
    const path = fileWith(zipped.subarray(0, zipped.length - missingBytes));
    const source = jsonl(path, { follow: true });
    const first = new Following(source);
    await first.reaches([1]);
    const checkpoint = await first.stop();
    renameSync(path, `${path}.1`);
    writeFileSync(path, gzipSync('2\n'));
    const job = new Following(source, checkpoint);
    await eventually(() => expect(job.records.length + job.errors.length).toBeGreaterThan(1));
    expect(job.errors.map(String)).toEqual(errors);
  });

  test.each([
    ['n\n1\n', []],
    ['n\n1\n22', [expect.stringContaining('unread bytes are lost')]],
  ])('that held %j and is deleted is a loss only if some was unread', async (text, losses) => {
    const path = join(temporaryFolder(), 'a.csv.gz');
    writeFileSync(path, gzipSync(text));
    const source = csv(path, { n: 'int' }, { follow: true });
    const job = new Following(source);
    await job.reaches([{ n: 1 }]);
    const checkpoint = await job.stop();
    rmSync(path);
    const resumed = new Following(source, checkpoint);
    await eventually(() => expect(resumed.openCount).toBe(0));
    expect(resumed.rejects).toEqual(losses);
  });
});
