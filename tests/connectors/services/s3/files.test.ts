import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { csv, files, jsonl } from '../../../../src/connectors/files/index.js';
import { parquet } from '../../../../src/connectors/parquet/index.js';
import { S3Store } from '../../../../src/objects/s3/store.js';
import { Child, folderWith, MAIN, rows } from '../../../harness/child.js';
import { context, parseAll } from '../../drive.js';
import { publish } from '../../files/sinking.js';
import { environmentOf, freshPrefix } from './prefix.js';

const JOB = fileURLToPath(new URL('jobs/copying.ts', import.meta.url));
const idsFrom = (first, count) => Array.from({ length: count }, (_, i) => first + i);
const csvOf = (ids) =>
  Buffer.from(`id,part,pad\n${ids.map((id) => `${id},p${id % 3},${'x'.repeat(id % 50)}\n`).join('')}`);

function bucket() {
  const prefix = freshPrefix();
  const store = new S3Store(prefix.location, { s3: prefix.s3 });
  const pathsIn = async (folder) => {
    const paths = [];
    for await (const { path } of store.walk(folder)) paths.push(path);
    return paths.sort();
  };
  const textsIn = async (folder) =>
    Promise.all((await pathsIn(folder)).map(async (path) => Buffer.from(await store.read(path)).toString()));
  return { ...prefix, prefix, store, pathsIn, textsIn };
}

async function readsOf(source, split, from?) {
  const reads = [];
  for await (const read of source.read(split, from, context())) reads.push(read);
  return reads;
}

test.each([
  ['a.csv', csvOf],
  ['a.csv.gz', (ids) => gzipSync(csvOf(ids))],
])('%s resumes after any read', async (name, bytesOf) => {
  const { location, s3, store } = bucket();
  const ids = idsFrom(0, 20_000);
  await store.write(name, bytesOf(ids));
  const open = () => csv(`${location}/${name}`, { id: 'int' }, { s3 });
  const reads = await readsOf(open(), `${location}/${name}`);
  expect(reads.length).toBeGreaterThan(5);
  for (const [index, { position }] of reads.entries()) {
    const resumed = [...reads.slice(0, index + 1), ...(await readsOf(open(), `${location}/${name}`, position))];
    expect(parseAll(open(), resumed).records.map(({ id }) => id)).toEqual(ids);
  }
});

test('Parquet comes back from a bucket with its folders, its rejects and its positions', async () => {
  const { location, s3 } = bucket();
  const records = idsFrom(0, 5000).map((id) => ({ id, day: 'mon', note: id === 4001 ? null : `n${id}` }));
  const columns = { id: 'int', note: 'string?' } as const;
  await publish(files(location, { format: 'parquet', columns, partitionBy: ['day'], s3 }), records);
  const source = parquet(`${location}/*/*.parquet`, { id: 'int', day: 'string', note: 'string' }, { s3 });
  const [split] = await source.splits(context(), []);
  const reads = await readsOf(source, split);
  const kept = records.filter(({ note }) => note !== null);
  const rejects = [expect.objectContaining({ position: `${split}:4002` })];
  expect(parseAll(source, reads)).toEqual({ records: kept, lines: kept.map(({ id }) => id + 1), rejects });
  const position = { version: 1, tag: reads[0].position.tag, row: 4998 };
  expect(parseAll(source, await readsOf(source, split, position)).records).toEqual(records.slice(4998));
});

test('a stored position of version 1 resumes, and an object that has been replaced or is missing is named', async () => {
  const { location, s3, store } = bucket();
  const name = `${location}/a [1].jsonl`;
  await store.write('a [1].jsonl', Buffer.from('1\n2\n'));
  await store.write('a 1.jsonl', Buffer.from('3\n'));
  const source = jsonl(name, { s3 });
  expect(await source.splits(context(), [])).toEqual([name]);
  const position = { version: 1, tag: '"6ddb4095eb719e2a9f0a3f95677d24e0"', offset: 2, line: 2 };
  const stored = [{ name, position, isDone: false }];
  expect(await source.reconcile(stored, context())).toEqual(stored);
  expect(parseAll(source, await readsOf(source, name, position)).records).toEqual([2]);

  const listed = context();
  await source.splits(listed, []);
  await store.write('a [1].jsonl', Buffer.from('4\n5\n'));
  await expect(source.read(name, undefined, listed).next()).rejects.toThrow('while the job was reading it');
  await expect(source.reconcile(stored, context())).rejects.toThrow('a [1].jsonl has been replaced');
  await store.remove('a [1].jsonl');
  await expect(source.reconcile(stored, context())).rejects.toThrow('has not finished');
  await expect(jsonl(`${location}/b*`, { s3 }).splits(context(), [])).rejects.toThrow('No object matches');
  expect(() => jsonl(name, { follow: true })).toThrow('cannot be followed');
});

test('an object that had no rows is read when it has been replaced by one that has', async () => {
  const { location, s3, store } = bucket();
  const name = `${location}/a.csv`;
  await store.write('a.csv', csvOf([]));
  expect(await readsOf(csv(name, { id: 'int' }, { s3 }), name)).toEqual([]);
  const stored = [{ name, position: undefined, isDone: true }];
  await store.write('a.csv', csvOf([1]));
  expect(await csv(name, { id: 'int' }, { s3 }).reconcile(stored, context())).toEqual([{ name, isDone: false }]);
  await store.remove('a.csv');
  expect(await csv(name, { id: 'int' }, { s3 }).reconcile(stored, context())).toEqual(stored);
});

test('a commit that fails at any request is repeated without a loss or a repeat, though a consumer takes the files', async () => {
  for (let failing = 0, hasFailed = true; hasFailed; failing++) {
    const { location, s3, store, pathsIn } = bucket();
    const sink = files(location, { partitionBy: ['part'], s3 });
    const writer = await sink.open(context());
    const prepared = [];
    for (const id of [1, 2]) {
      writer.write([{ id, part: id }]);
      prepared.push(await writer.prepare(id));
    }
    await writer.close();
    const taken = [];
    const take = async () => {
      for (const path of (await pathsIn('')).filter((each) => !each.startsWith('.'))) {
        taken.push(...rows(Buffer.from(await store.read(path)).toString()));
        await store.remove(path);
      }
    };

    let calls = 0;
    const spies = (['stage', 'write', 'remove', 'complete'] as const).map((method) => {
      const real = S3Store.prototype[method];
      return vi.spyOn(S3Store.prototype, method).mockImplementation(async function (...args) {
        const result = await real.apply(this, args);
        if (calls++ === failing) throw new Error('crash');
        return result;
      });
    });
    hasFailed = await sink.commitAll(prepared, context()).then(
      () => false,
      (error) => /crash/.test(error.message) || Promise.reject(error),
    );
    for (const spy of spies) spy.mockRestore();
    await take();
    await sink.commitAll(prepared, context());
    await take();
    expect([taken.map(({ id }) => id).sort(), await pathsIn('')]).toEqual([[1, 2], []]);
    if (!hasFailed) expect(failing).toBe(8);
  }
});

test('a list of uploads of version 1 is followed, and an old one whose file is gone stops the job', async () => {
  const { location, s3, store, pathsIn } = bucket();
  const staged = await store.stage('a.jsonl', [Buffer.from('1\n')], 2);
  const list = {
    version: 1,
    startedMs: 0,
    spools: [],
    files: [{ path: 'a.jsonl', uploadId: staged.uploadId, etags: staged.etags }],
  };
  const commit = async () => {
    await store.write('.run-step-uploads.pending', Buffer.from(JSON.stringify(list)));
    const spool = { version: 1, dir: location, hidden: '.run-step-0.pending', checkpoint: 1, sizeBytes: 1 };
    await files(location, { s3 }).commitAll([spool], context());
  };
  await commit();
  await commit();
  expect(await pathsIn('')).toEqual(['a.jsonl']);
  await store.remove('a.jsonl');
  await expect(commit()).rejects.toThrow('lifecycle rule');
});

test('objects are copied in their order and exactly once through kills, and a later run reads the new ones', async () => {
  const { location, prefix, store, pathsIn, textsIn } = bucket();
  const cwd = folderWith();
  const env = { ...environmentOf(prefix), FROM: location, TO: location };
  const launch = (workers) =>
    new Child(
      cwd,
      [process.execPath, MAIN, 'run', JOB, '--dir', 'state', '--workers', `${workers}`, '--checkpoint', '20ms'],
      env,
    );
  await store.write('in/a.csv', csvOf(idsFrom(0, 300_000)));
  await store.write('in/b.csv.gz', gzipSync(csvOf(idsFrom(300_000, 100))));
  await store.write('in/.hidden.csv', csvOf([7]));
  const published = async () => (await pathsIn('plain')).filter((path) => path.endsWith('.jsonl')).length;
  for (let kills = 0; kills < 2; kills++) {
    const before = await published();
    const child = launch(1);
    await vi.waitUntil(async () => child.ending !== undefined || (await published()) > before, {
      timeout: 60_000,
      interval: 5,
    });
    await child.kill();
  }
  expect(await launch(1).ended).toMatchObject({ code: 0 });
  const plain = async () => (await textsIn('plain')).flatMap((text) => rows(text).map(({ id }) => id));
  expect((await plain()).join()).toBe(idsFrom(0, 300_100).join());

  await store.write('in/0.csv', csvOf([300_100]));
  expect(await launch(2).ended).toMatchObject({ code: 0, stderr: expect.stringContaining('1 record in') });
  const parted = (await textsIn('parts')).flatMap((text) =>
    text
      .trim()
      .split('\n')
      .slice(1)
      .map((line) => Number.parseInt(line, 10)),
  );
  expect(parted.sort((a, b) => a - b).join()).toBe(idsFrom(0, 300_101).join());
  expect((await pathsIn('')).filter((path) => path.endsWith('.pending'))).toEqual([]);
}, 240_000);
