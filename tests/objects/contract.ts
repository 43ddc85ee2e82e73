/** What every `ObjectStore` must do. */
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { MillraceError } from '../../src/base/errors.js';
import type { ObjectStore } from '../../src/objects/store.js';

export const bytesOf = (text: string) => new TextEncoder().encode(text);
export const textOf = (bytes: Uint8Array | undefined) => bytes && new TextDecoder().decode(bytes);

export async function listed(store: ObjectStore, folder = '') {
  const objects = [];
  for await (const object of store.walk(folder)) objects.push(object);
  return objects.sort((a, b) => (a.path < b.path ? -1 : 1));
}

export const pathsIn = async (store: ObjectStore, folder = '') => (await listed(store, folder)).map(({ path }) => path);

/** Every method, on one path. */
export const callsOn = (store: ObjectStore, path: string): Record<string, () => Promise<unknown>> => ({
  read: () => store.read(path),
  has: () => store.has(path),
  write: () => store.write(path, bytesOf('x')),
  writeIfAbsent: () => store.writeIfAbsent(path, bytesOf('x')),
  remove: () => store.remove(path),
  walk: () => listed(store, path),
});

export async function errorOf(work: () => unknown): Promise<MillraceError> {
  const error = await (async () => work())().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(MillraceError);
  return error as MillraceError;
}

/** The message of an error that restarts no job. */
export async function refusalOf(work: () => unknown): Promise<string> {
  const error = await errorOf(work);
  expect(error.cause).toBeUndefined();
  return error.message;
}

const ODD_NAMES = [
  'day=2024-01-01',
  '100%',
  'a%20b',
  'a%2Fb',
  '%2e%2e',
  'a b',
  ' padded ',
  'a+b',
  'a&b=c',
  '&amp;',
  '<a>"b"',
  "it's (so)!*~",
  'a?b#c',
  'a;b,c@d$e',
  'tab\there',
  '007',
  '.hidden',
  '東京',
  'привет 🌊',
];

interface Subject {
  /** A location that holds nothing. */
  freshRoot(): string;
  open(location: string): ObjectStore;
  raceRounds: number;
}

export function testContract({ freshRoot, open, raceRounds }: Subject): void {
  const fresh = () => open(freshRoot());

  test('a file that was never written is missing', async () => {
    const store = fresh();
    expect(await store.read('a/b')).toBeUndefined();
    expect(await store.read('a/b', { offset: 3, sizeBytes: 2 })).toBeUndefined();
    expect(await store.read('a/b', { offset: 0, sizeBytes: 0 })).toBeUndefined();
    expect(await store.has('a/b')).toBe(false);
    expect(await store.remove('a/b')).toBeUndefined();
    expect(await listed(store)).toEqual([]);
    expect(await listed(store, 'a')).toEqual([]);
  });

  test.each([false, true])('a write replaces the file, with isHint %s', async (isHint) => {
    const store = fresh();
    await store.write('a/b/c', bytesOf('the first'), { isHint });
    await store.write('a/b/c', bytesOf('second'), { isHint });
    expect(await store.read('a/b/c')).toEqual(bytesOf('second'));
    expect(await store.has('a/b/c')).toBe(true);
    expect(await pathsIn(store)).toEqual(['a/b/c']);
  });

  test('a file that is written in pieces appears when it is finished, and is read in pieces', async () => {
    const store = fresh();
    await store.write('first', bytesOf('x'));
    const file = await store.create('digits');
    const piece = bytesOf('01234');
    await file.append(piece);
    piece.set(bytesOf('56789'));
    await file.append(piece);
    expect(await store.list()).toEqual(['first']);
    expect(await store.open('digits')).toBeUndefined();
    await file.finish();
    expect((await store.list()).sort()).toEqual(['digits', 'first']);
    const reader = (await store.open('digits'))!;
    expect(reader.sizeBytes).toBe(10);
    const target = bytesOf('......');
    await reader.read(target.subarray(1, 5), 3);
    expect(textOf(target)).toBe('.3456.');
    await errorOf(() => reader.read(target, 8));
    await reader.close();
  });

  test('a file that is discarded leaves the one that it was to replace, and nothing else', async () => {
    const store = fresh();
    await store.write('a', bytesOf('old'));
    const file = await store.create('a');
    await file.append(bytesOf('new'));
    await file.discard();
    expect(textOf(await store.read('a'))).toBe('old');
    expect(await pathsIn(store)).toEqual(['a']);
  });

  test('an empty file is a file', async () => {
    const store = fresh();
    expect(await store.writeIfAbsent('empty', new Uint8Array(0))).toBe(true);
    expect(await store.has('empty')).toBe(true);
    expect(await store.read('empty')).toEqual(new Uint8Array(0));
    expect(await store.read('empty', { offset: 0, sizeBytes: 5 })).toEqual(new Uint8Array(0));
    expect(await store.writeIfAbsent('empty', bytesOf('x'))).toBe(false);
    expect(await listed(store)).toMatchObject([{ path: 'empty', sizeBytes: 0 }]);
  });

  test('a large file comes back whole, and a second create leaves it so', async () => {
    const store = fresh();
    const bytes = randomBytes(12 * 2 ** 20);
    expect(await store.writeIfAbsent('large', bytes)).toBe(true);
    expect(await store.writeIfAbsent('large', new Uint8Array(bytes.length))).toBe(false);
    expect(bytes.equals((await store.read('large'))!)).toBe(true);
    const part = await store.read('large', { offset: 8_000_000, sizeBytes: 1_000_000 });
    expect(bytes.subarray(8_000_000, 9_000_000).equals(part!)).toBe(true);
  });

  test('only the bytes of a view are written, even one of shared memory', async () => {
    const store = fresh();
    const shared = new Uint8Array(new SharedArrayBuffer(6));
    shared.set(bytesOf('abcdef'));
    await store.write('view', shared.subarray(2, 5));
    const bytes = await store.read('view');
    expect(textOf(bytes)).toBe('cde');
    expect(bytes!.buffer.byteLength).toBe(3);
  });

  test.each([
    [0, 10, '0123456789'],
    [0, 1, '0'],
    [3, 4, '3456'],
    [9, 1, '9'],
    [7, 100, '789'],
    [7, Number.MAX_SAFE_INTEGER, '789'],
    [4, 0, ''],
    [10, 1, ''],
    [500, 5, ''],
  ])('the range at %i of %i bytes is %j', async (offset, sizeBytes, text) => {
    const store = fresh();
    await store.write('digits', bytesOf('0123456789'));
    expect(textOf(await store.read('digits', { offset, sizeBytes }))).toBe(text);
  });

  test('a name is taken until its file is removed', async () => {
    const store = fresh();
    expect(await store.writeIfAbsent('a/lock', bytesOf('first'))).toBe(true);
    expect(await store.writeIfAbsent('a/lock', bytesOf('second'))).toBe(false);
    expect(textOf(await store.read('a/lock'))).toBe('first');
    await store.remove('a/lock');
    expect(await store.has('a/lock')).toBe(false);
    expect(await listed(store)).toEqual([]);
    expect(await store.writeIfAbsent('a/lock', bytesOf('third'))).toBe(true);
    expect(textOf(await store.read('a/lock'))).toBe('third');
  });

  test('of eight stores that create a file at once, one wins, and the file is its own', async () => {
    const root = freshRoot();
    const stores = Array.from({ length: 8 }, () => open(root));
    for (let round = 0; round < raceRounds; round++) {
      const folder = `round-${round}`;
      const wins = await Promise.all(
        stores.map((store, i) => store.writeIfAbsent(`${folder}/a`, bytesOf(`${i}`.repeat(5000)))),
      );
      expect(wins.filter(Boolean)).toHaveLength(1);
      expect(textOf(await stores[0]!.read(`${folder}/a`))).toBe(`${wins.indexOf(true)}`.repeat(5000));
      expect(await pathsIn(stores[0]!, folder)).toEqual([`${folder}/a`]);
    }
  });

  test('a folder is not a file, and a file is not a folder', async () => {
    const store = fresh();
    await store.write('a/b', bytesOf('x'));
    expect(await store.has('a')).toBe(false);
    expect(await store.read('a')).toBeUndefined();
    expect(await store.has('a/b/c')).toBe(false);
    expect(await listed(store, 'a/b')).toEqual([]);
    await store.remove('a');
    expect(await pathsIn(store)).toEqual(['a/b']);
  });

  test('a listing has every file below the folder, and none from a folder whose name only starts alike', async () => {
    const root = freshRoot();
    const store = open(`${root}/table`);
    await open(`${root}/table-2`).write('a/other', bytesOf('x'));
    for (const path of ['a/1', 'a/b/c/2', 'ab/3', 'a.txt']) await store.write(path, bytesOf(path));
    expect(await pathsIn(store)).toEqual(['a.txt', 'a/1', 'a/b/c/2', 'ab/3']);
    expect(await pathsIn(store, 'a/b')).toEqual(['a/b/c/2']);
    const objects = await listed(store, 'a');
    expect(objects).toEqual([
      { path: 'a/1', sizeBytes: 3, modifiedMs: expect.any(Number) },
      { path: 'a/b/c/2', sizeBytes: 7, modifiedMs: expect.any(Number) },
    ]);
    // Within a day, which only the right unit is.
    expect(Math.abs(objects[0]!.modifiedMs - Date.now())).toBeLessThan(86_400_000);
  });

  test('a listing of over a thousand files is whole', async () => {
    const store = fresh();
    const paths = Array.from({ length: 1050 }, (_, i) => `p=${i % 3} +%&é/file +%&é ${i}`);
    for (let at = 0; at < paths.length; at += 50) {
      await Promise.all(paths.slice(at, at + 50).map((path) => store.write(path, new Uint8Array(0), { isHint: true })));
    }
    expect(await pathsIn(store)).toEqual(paths.sort());
  });

  test.each(ODD_NAMES)('%j survives as the name of a root, a folder and a file', async (name) => {
    const root = freshRoot();
    const store = open(`${root}/${name.replace('?', '')}`);
    const path = `${name}/${name}`;
    expect(await store.writeIfAbsent(path, bytesOf(name))).toBe(true);
    expect(textOf(await store.read(path))).toBe(name);
    expect(await pathsIn(store, name)).toEqual([path]);
    expect(await pathsIn(open(root))).toEqual([`${name.replace('?', '')}/${path}`]);
    await store.remove(path);
    expect(await store.has(path)).toBe(false);
  });

  test.each(['/a', 'a/', 'a//b', '.', '../a', 'a/../b', 'a\0b', '\ud800'])('the path %j is refused', async (path) => {
    for (const call of Object.values(callsOn(fresh(), path))) expect(await refusalOf(call)).toContain('is not a path');
  });

  test.each([
    [-1, 1],
    [0, -1],
    [0.5, 1],
    [0, Infinity],
    [Number.NaN, 1],
  ])('the range at %d of %d bytes is refused', async (offset, sizeBytes) => {
    expect(await refusalOf(() => fresh().read('a', { offset, sizeBytes }))).toContain('Give whole numbers');
  });
}
