import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { csv, jsonl } from '../../../src/connectors/files/index.js';
import { collectGarbage } from '../../harness/collect-garbage.js';
import { context, fileWith, parseAll, readAll, readsOf, temporaryFolder } from '../drive.js';

const MANY_LINES = Array.from({ length: 20_000 }, (_, n) => `{"n":${n}}\n`).join('');
const splitsOf = (glob: string) => jsonl(glob).splits(context());

describe('listing', () => {
  test('a glob gives sorted files, relative if it is relative', () => {
    const dir = temporaryFolder();
    mkdirSync(join(dir, 'folder.x'));
    for (const name of ['b.x', 'a.x', '.hidden.x', 'c.y']) writeFileSync(join(dir, name), '');
    const paths = [join(dir, 'a.x'), join(dir, 'b.x')];
    expect(splitsOf(join(dir, '*.x'))).toEqual(paths);
    expect(splitsOf(relative('.', join(dir, '*.x')))).toEqual(paths.map((path) => relative('.', path)));
  });

  test('a path that exists wins over glob syntax', () => {
    const dir = temporaryFolder();
    for (const name of ['[ab].x', 'a.x']) writeFileSync(join(dir, name), '');
    expect(splitsOf(join(dir, '[ab].x'))).toEqual([join(dir, '[ab].x')]);
  });

  test.each(['data (1)', '[ab]', '{a,b}', '!a', '+(a)'])('the folder %s is taken literally', (name) => {
    const root = temporaryFolder();
    const dir = join(root, name);
    for (const folder of [join(dir, 'deep'), join(root, 'a')]) {
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, '1.x'), '');
    }
    for (const file of ['2.x', '!3.x']) writeFileSync(join(dir, file), '');
    for (const from of [dir, relative('.', dir)]) {
      expect(splitsOf(join(from, '*.x'))).toEqual([join(from, '!3.x'), join(from, '2.x')]);
      expect(splitsOf(join(from, '*/*.x'))).toEqual([join(from, 'deep/1.x')]);
      expect(splitsOf(join(from, '!*.x'))).toEqual([join(from, '!3.x')]);
    }
    expect(() => splitsOf(join(dir, '*.y'))).toThrow(`in ${dir}/.`);
  });

  test('no match names the pattern and the folder, and a folder is refused', () => {
    const dir = temporaryFolder();
    expect(() => splitsOf('absent/*.x')).toThrow(`No file matches 'absent/*.x' in ${process.cwd()}`);
    expect(() => splitsOf(join(dir, 'a*.x'))).toThrow(`in ${dir}/.`);
    expect(() => splitsOf(dir)).toThrow('is a folder');
  });
});

test('size and pending count bytes', () => {
  const path = fileWith(MANY_LINES);
  const source = jsonl(path);
  const reads = [...readsOf(source, path)];
  expect(source.size?.(path)).toBe(MANY_LINES.length);
  expect(reads).toHaveLength(4);
  for (const { position, pending } of reads) {
    const unread = parseAll(source, readsOf(source, path, position)).records;
    expect(pending).toBe(unread.map((record) => `${JSON.stringify(record)}\n`).join('').length);
  }
});

describe('resuming', () => {
  test.each<[string, (path: string) => void]>([
    ['is missing', (path) => rmSync(path)],
    ['is shorter', (path) => writeFileSync(path, '{"n":0}\n')],
    ['was replaced', (path) => writeFileSync(path, MANY_LINES.replace('"n"', '"mm"'))],
    ['was replaced', (path) => writeFileSync(path, `${MANY_LINES.replace('"n"', '"m"')}\n`)],
    ['was replaced', (path) => writeFileSync(path, MANY_LINES.replace('{"n":3000}\n', ''))],
  ])('a file that %s is refused, after a restart and between two reads', (message, change) => {
    const path = fileWith(MANY_LINES);
    const source = jsonl(path);
    const reads = readsOf(source, path)[Symbol.iterator]();
    const { position } = reads.next().value;
    change(path);
    expect(() => [...readsOf(source, path, position)]).toThrow(`${path} ${message}`);
    expect(() => reads.next()).toThrow(`${path} ${message}`);
  });

  test('a file that has grown gives its new rows', () => {
    const path = fileWith('n\n1\n');
    const source = csv(path, { n: 'int' });
    const [first] = readsOf(source, path);
    appendFileSync(path, '2\n');
    expect(parseAll(source, readsOf(source, path, first?.position))).toEqual({
      records: [{ n: 2 }],
      lines: [3],
      rejects: [],
    });
  });

  test('a last line that has grown is refused, not read as a row of its own', () => {
    const path = fileWith('n\n1');
    const source = csv(path, { n: 'int' });
    const [first] = readsOf(source, path);
    appendFileSync(path, '2\n');
    expect(() => [...readsOf(source, path, first?.position)]).toThrow('in the middle of line 2');
  });
});

test.each([
  ['compressed twice', gzipSync(gzipSync('n\n1\n'))],
  ['not with gzip', Buffer.from('28b52ffd0458', 'hex')],
  ["encoding: 'utf-16le'", Buffer.from('\ufeffn\n1\n', 'utf16le')],
  ["encoding: 'utf-16be'", Buffer.from('n\n1\n', 'utf16le').swap16()],
  ['Excel', Buffer.from('PK\x03\x04')],
  ['Parquet', Buffer.from('PAR1\x15')],
])('a file in another format is refused with the words "%s"', (name, bytes) => {
  expect(() => readAll(csv(fileWith(bytes), { n: 'int' }))).toThrow(name);
  expect(() => readAll(jsonl(fileWith(bytes)))).toThrow(name);
});

test('a record may be far longer than a block, but not longer than the limit', () => {
  const long = 'x\n'.repeat(500_000);
  expect(readAll(csv(fileWith(`a\n"${long}"\nb\n`), { a: 'string' }, { quote: true })).records).toEqual([
    { a: long },
    { a: 'b' },
  ]);
  const endless = fileWith(`a\nb\n"${long.repeat(68)}`);
  expect(() => readAll(csv(endless, { a: 'string' }))).toThrow(/64 MiB.*never closed.*input:3/s);
});

test.runIf(existsSync('/proc/self/fd'))('waiting readers hold no descriptor and no block', async () => {
  const path = fileWith(MANY_LINES);
  const openCount = readdirSync('/proc/self/fd').length;
  const readers = Array.from({ length: 50 }, () => readsOf(jsonl(path), path)[Symbol.iterator]());
  const buffers = readers.map((reader) => new WeakRef(reader.next().value.block.bytes.buffer));
  expect(readdirSync('/proc/self/fd').length).toBeLessThanOrEqual(openCount);
  await setImmediate();
  collectGarbage();
  expect(buffers.filter((buffer) => buffer.deref() !== undefined)).toHaveLength(0);
  expect(readers.map((reader) => reader.next().done)).not.toContain(true);
});

test("a record's strings do not keep its block alive", () => {
  const path = fileWith(`a,b\n${`twelve chars,a text of more than thirteen characters\n`.repeat(1000)}`);
  const source = csv(path, { a: 'string', b: 'string' });
  const [read] = readsOf(source, path);
  collectGarbage();
  const beforeBytes = process.memoryUsage().heapUsed;
  const kept = Array.from({ length: 400 }, () => source.parse(read?.block).records[0]);
  collectGarbage();
  // The blocks would take 21 MB.
  expect(process.memoryUsage().heapUsed - beforeBytes).toBeLessThan(5e6);
  expect(kept[399]).toEqual({ a: 'twelve chars', b: 'a text of more than thirteen characters' });
});
