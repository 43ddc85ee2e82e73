/** Paimon tables on SeaweedFS, written and read by real jobs. */
import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { expect, test, vi } from 'vitest';
import { openStore } from '../../../../src/objects/open.js';
import { Child, folderWith, MAIN } from '../../../harness/child.js';
import { Scene } from '../../../harness/scene.js';
import { total } from '../../../runtime/jobs-on-threads/model.js';
import { sumsOf } from '../../paimon/jobs/killed-input.js';
import { all, filesIn, rowsOf, sorted, writeTo } from '../../paimon/support.js';
import adding from './jobs/adding.js';
import reading from './jobs/reading.js';
import { tablesAt } from './jobs/tables.js';
import { environmentOf, freshPrefix, type S3Prefix } from './prefix.js';

const WRITING = fileURLToPath(new URL('jobs/writing.ts', import.meta.url));
const PATIENT = { timeout: 90_000, interval: 50 };

function write(cwd: string, prefix: S3Prefix, table: string, workers: number, env = {}): Child['ended'] {
  const flags = ['--dir', 'state', '--workers', `${workers}`, '--checkpoint', '20ms', '--restarts', '0'];
  const params = ['--param', `location=${prefix.location}`, '--param', `table=${table}`];
  return new Child(cwd, [process.execPath, MAIN, 'run', WRITING, ...flags, ...params], {
    ...environmentOf(prefix),
    ...env,
  }).ended;
}

const killAt = (pattern: string, nth: number) => ({ KILL_AT: JSON.stringify({ pattern, nth }) });

/** Returns how many first records of the input the table is made of. */
async function expectPrefix(table): Promise<number> {
  const rows = await all<{ n: number }>(table.read());
  const records = total(rows.map(({ n }) => n));
  expect(sorted(rows)).toEqual(sorted(sumsOf(records)));
  return records;
}

async function pathsIn({ location, s3 }: S3Prefix, pattern: RegExp): Promise<string[]> {
  const objects = await all(openStore(location, { s3 }).walk(''));
  return objects.map(({ path }) => path).filter((path) => pattern.test(path));
}

/** `known` is text that they must have, which shows that their text can be searched. */
function expectNoKeysIn(dir: string, { s3 }: S3Prefix, known: string): void {
  const files = filesIn(dir, /./).map((name) => join(dir, name));
  const bytes = Buffer.concat(files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file)));
  const has = (text: string): boolean => bytes.includes(text) || bytes.includes(text, 0, 'utf16le');
  expect([known, s3.accessKeyId, s3.secretAccessKey].filter(has)).toEqual([known]);
}

test('a sink that is killed leaves exact sums, which compaction and expiry keep in fewer objects', async () => {
  const [cwd, prefix] = [folderWith(), freshPrefix()];
  const { sums } = tablesAt(prefix, { 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 });
  await sums.create();
  const kills = [killAt('PUT .*/snapshot-', 2), killAt('PUT .*/manifest-list-', 3), killAt('PUT .*/data-', 3)];
  let reached = 1;
  for (const [i, kill] of kills.entries()) {
    const { code, stderr } = await write(cwd, prefix, 'sums', 1 + (i % 2), kill);
    expect(code, stderr).toBeNull();
    const records = await expectPrefix(sums);
    expect(records).toBeGreaterThanOrEqual(reached);
    reached = records;
  }
  expectNoKeysIn(join(cwd, 'state'), prefix, 'millrace-');
  const { code, stdout, stderr } = await write(cwd, prefix, 'sums', 1);
  expect(code, stderr).toBe(0);
  const { end } = JSON.parse(stdout);
  expect(await expectPrefix(sums)).toBe(end);

  expect(await sums.compact({ full: true })).toBeGreaterThan(2);
  const { snapshots, orphans } = await sums.expire({ orphans: '0ms' });
  expect(Math.min(snapshots, orphans)).toBeGreaterThan(0);
  expect(await pathsIn(prefix, /\/snapshot-/)).toHaveLength(1);
  expect(await pathsIn(prefix, /\/data-/)).toHaveLength(2);
  expect(await expectPrefix(sums)).toBe(end);
});

test('a job that has lost its folder goes on from its kept table', async () => {
  const [cwd, prefix] = [folderWith(), freshPrefix()];
  const { kept } = tablesAt(prefix);
  const killed = await write(cwd, prefix, 'kept', 1, killAt('PUT .*/snapshot-', 3));
  expect(killed.code, killed.stderr).toBeNull();
  const reached = await expectPrefix(kept);
  expect(reached).toBeGreaterThan(0);
  expectNoKeysIn(join(cwd, 'state'), prefix, 'entries');
  rmSync(join(cwd, 'state'), { recursive: true });

  const { code, stdout, stderr } = await write(cwd, prefix, 'kept', 2);
  expect(code, stderr).toBe(0);
  const { from, end } = JSON.parse(stdout);
  expect(from).toBe(reached);
  expect(await expectPrefix(kept)).toBe(end);
});

test('a job follows a table that another writes and compacts, and looks up one that rows were deleted from', async () => {
  const place = freshPrefix();
  const { sums, kept } = tablesAt(place);
  await sums.create();
  await writeTo(
    kept,
    [1, 2, 3, 4].map((key) => ({ key, n: 1, total: 10 * key })),
  );
  expect(await kept.delete({ key: [2, 4, 6] })).toBe(2);
  const left = [1, 3].map((key) => ({ key, n: 1, total: 10 * key }));
  expect(await rowsOf(kept)).toEqual(left);

  const [reader, writer] = [new Scene(reading, { place }), new Scene(adding, { place })];
  const [readerApp, writerApp] = await Promise.all([
    reader.start({ workers: 2, restart: false }),
    writer.start({ workers: 1, restart: false, checkpoint: '700ms' }),
  ]);
  const changes = () => reader.rows<{ _kind: string; _snapshot: number; key: number; n: number; found: object[] }>();
  await vi.waitUntil(() => changes().some(({ _kind }) => _kind === '+U'), PATIENT);
  await writerApp.stop({ deadline: '90s' });
  const records = writerApp.status().recordsIn;
  expect(await expectPrefix(sums)).toBe(records);
  const counted = () => total(changes().map(({ _kind, n }) => (_kind.startsWith('-') ? -n : n)));
  await vi.waitUntil(() => counted() >= records, PATIENT);
  await readerApp.stop();

  const folded = new Map();
  for (const { _kind, _snapshot, found, ...row } of changes()) {
    expect(found).toEqual(left.filter(({ key }) => key === row.key));
    expect(folded.get(row.key)).toEqual(_kind.startsWith('-') ? row : undefined);
    folded.set(row.key, _kind.startsWith('-') ? undefined : row);
  }
  expect(sorted([...folded.values()])).toEqual(sorted(sumsOf(records)));
  expectNoKeysIn(reader.dir, place, 'changes');
  expectNoKeysIn(writer.dir, place, 'entries');
});

test('with a wrong secret, neither an error nor a handle shows it', async () => {
  const prefix = freshPrefix();
  const wrong = { ...prefix, s3: { ...prefix.s3, secretAccessKey: 'dummy-wrong-secret' } };
  const { sums } = tablesAt(wrong);
  const { code, stdout, stderr } = await write(folderWith(), wrong, 'sums', 1);
  expect(code).toBe(1);
  const errors = await Promise.all(
    [sums.create(), all(sums.read()), sums.compact()].map((call) => call.catch((error: unknown) => error)),
  );
  const shown = (value: unknown): string => inspect(value, { depth: 12, showHidden: true, getters: true });
  for (const text of [stdout + stderr, ...errors.map(shown)]) {
    expect(text).toContain('403');
    expect(text).not.toContain(wrong.s3.secretAccessKey);
  }
  for (const value of [sums, sums.sink(), sums.source()]) expect(shown(value)).not.toContain(wrong.s3.secretAccessKey);
});
