import { cpSync, existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { files } from '../../../src/connectors/files/index.js';
import { context, temporaryFolder } from '../drive.js';
import { query } from '../duckdb.js';
import { commit, pathsIn, prepare, publish, textsIn, upTo } from './sinking.js';

/** How many more calls that change the disk succeed. */
const disk = vi.hoisted(() => ({ callsLeft: Infinity }));
vi.mock('node:fs/promises', async (original) => {
  const real = await original<Record<string, (...args: unknown[]) => unknown>>();
  const failing = ['open', 'rename', 'rm', 'writeFile'].map((name) => [
    name,
    (...args: unknown[]) => (disk.callsLeft-- > 0 ? real[name]!(...args) : Promise.reject(new Error('crashed'))),
  ]);
  return { ...real, ...Object.fromEntries(failing) };
});

const numbers = (dir: string) => files(dir, { format: 'csv', columns: { n: 'int' }, rollEvery: '1m' });
const hiddenOf = (prepared: unknown): string => (prepared as { hidden: string }).hidden;

test('a file spans checkpoints and workers, in the order of the checkpoints', async () => {
  const dir = temporaryFolder();
  const sink = numbers(dir);
  const first = await prepare(sink, [[{ n: 1 }], [], [{ n: 3 }]], { worker: 0 }, 9);
  const second = await prepare(sink, [[{ n: 2 }]], { worker: 1 }, 10);
  expect(pathsIn(dir).filter((path) => !/^\..*\.pending$/.test(path))).toEqual([]);
  await commit(sink, [...first, ...second]);
  expect(pathsIn(dir)).toEqual([expect.stringMatching(/^run1-000000000011-000000-[\da-f]{16}\.csv$/)]);
  expect(textsIn(dir)).toEqual(['n\n1\n2\n3\n']);
});

test('files are published at each checkpoint, or as often as the options say', () => {
  const options = [{ partitionBy: ['a'] }, { rollEvery: '5s' }, { rollSize: '1GB' }] as const;
  expect(options.map((each) => files('out', each).commitEveryMs)).toEqual([undefined, 5000, 60_000]);
});

test.each(['jsonl', 'csv', 'parquet'] as const)('a %s file ends soon after it reaches its size', async (format) => {
  const dir = temporaryFolder();
  const options = format === 'jsonl' ? {} : { format, columns: { n: 'int32', x: 'float' } };
  const rows = upTo(12_000).map((n) => ({ n, x: Math.sin(n) }));
  const batches = [rows.slice(0, 6000), ...upTo(30).map((i) => rows.slice(6000 + i * 200, 6200 + i * 200))];
  await publish(files(dir, { ...options, rollSize: '32KB' }), ...batches);
  const sizes = pathsIn(dir).map((path) => statSync(join(dir, path)).size / 2 ** 15);
  expect(sizes.length).toBeGreaterThan(2);
  expect(Math.min(...sizes.slice(0, -1))).toBeGreaterThanOrEqual(1);
  expect(Math.max(...sizes)).toBeLessThan(1.3);
  expect(await query(`select n::int as n, x from '${dir}/*.${format}'`)).toEqual(rows);
});

test('a crash at any step of a commit, and another in its repeat, give a consumer each record once', async () => {
  let crashes = 0;
  for (let hasCrashed = true; hasCrashed; crashes++) {
    const dir = temporaryFolder();
    const sink = files(dir, { partitionBy: ['n'], rollEvery: '1m' });
    const prepared = await prepare(sink, [[{ n: 1 }, { n: 2 }], [{ n: 1 }]]);
    await prepare(sink, [[{ n: 3 }]], {}, 3);
    const taken: string[] = [];
    const outcomes = [];
    for (const calls of [crashes, 3, Infinity, Infinity]) {
      disk.callsLeft = calls;
      outcomes.push(await commit(sink, prepared).catch((error: Error) => error.cause));
      for (const path of pathsIn(dir).filter((each) => each.endsWith('.jsonl'))) {
        taken.push(readFileSync(join(dir, path), 'utf8'));
        rmSync(join(dir, path.split('/')[0]!), { recursive: true });
      }
    }
    await sink.abandon!(context());
    expect(taken.sort(), `after ${crashes} calls`).toEqual(['{"n":1}\n{"n":1}\n', '{"n":2}\n']);
    expect(pathsIn(dir)).toEqual([]);
    hasCrashed = outcomes[0] !== undefined;
  }
  expect(crashes).toBeGreaterThan(12);
});

test('a job that resumes with other options, or in another folder, publishes what it had as it was', async () => {
  const [dir, moved] = [temporaryFolder(), join(temporaryFolder(), 'moved')];
  const spooled = await prepare(numbers(dir), [[{ n: 1 }]]);
  const direct = await prepare(files(dir), [[2]], {}, 2);
  renameSync(dir, moved);
  await commit(files(moved), spooled);
  await commit(numbers(moved), direct);
  await commit(files(temporaryFolder()), await prepare(numbers(moved), [[{ n: 3 }]], {}, 3));
  expect(textsIn(moved)).toEqual(['n\n1\n', '2\n', 'n\n3\n']);
});

test.each([
  ['is missing', (path: string) => rmSync(path)],
  ['has been changed', (path: string) => writeFileSync(path, readFileSync(path).subarray(0, -1))],
  [
    'has been changed',
    (path: string) => writeFileSync(path, readFileSync(path, 'latin1').replace(/2\n$/, '7\n'), 'latin1'),
  ],
])('a hidden file that %s is named, and can be given up', async (how, harm) => {
  const dir = temporaryFolder();
  const prepared = await prepare(numbers(dir), [[{ n: 1 }], [{ n: 2 }]]);
  const path = join(dir, hiddenOf(prepared[1]));
  harm(path);
  await expect(commit(numbers(dir), prepared)).rejects.toThrow(
    `${path}, which holds records that are yet to be published, ${how}`,
  );
  writeFileSync(path, '');
  await commit(numbers(dir), prepared);
  await numbers(dir).abandon!(context());
  expect(textsIn(dir)).toEqual(['n\n1\n']);
});

test('a prepared file of plain JSON Lines in version 1 is published, and a newer version is refused', async () => {
  const dir = temporaryFolder();
  writeFileSync(join(dir, '.rows.pending'), '1\n');
  const stored = { version: 1, dir, hidden: '.rows.pending', name: 'rows.jsonl' };
  await expect(commit(numbers(dir), [{ ...stored, version: 2 }])).rejects.toThrow(/version 2.*Upgrade Millrace/);
  await commit(numbers(dir), [stored]);
  expect(pathsIn(dir)).toEqual(['rows.jsonl']);
  const [written] = await prepare(files(dir), [[{ n: 1 }]]);
  expect(written).toEqual({ ...stored, hidden: expect.any(String), name: expect.any(String) });
});

// `stored/` holds what released versions wrote. Never rewrite it: a new format gets a folder beside the old.
test('spools and an unfinished commit of version 1 are published, and a newer version is refused', async () => {
  const dir = temporaryFolder();
  cpSync(new URL('stored/version-1', import.meta.url), dir, { recursive: true });
  const spool = (hidden: string, checkpoint: number, sizeBytes: number) => ({
    ...{ version: 1, dir: '/gone', hidden, checkpoint, sizeBytes },
  });
  await expect(commit(files(dir), [{ ...spool('', 1, 1), version: 3 }])).rejects.toThrow('files() in version 3');
  await commit(files(dir), [spool('.a-0-1.pending', 1, 726), spool('.a-0-2.pending', 2, 154)]);
  await commit(files(dir), [spool('.b-0-1.pending', 1, 97)]);
  await commit(files(dir), [spool('.c-0-1.pending', 1, 1)]);
  expect(await query(`select n::int as n, shop from '${dir}/*/*.parquet'`)).toEqual(
    upTo(17).map((n) => ({ n, shop: 'a/b' })),
  );
  expect(await query(`select n::int as n from '${dir}/*.csv'`)).toEqual([{ n: 1 }]);
  expect(existsSync(join(dir, 'day=1/c.jsonl'))).toBe(true);
  expect(pathsIn(dir)).toHaveLength(3);
});

test('a spool of version 2 is published with the marked header that it needs', async () => {
  const dir = temporaryFolder();
  cpSync(new URL('stored/version-2', import.meta.url), dir, { recursive: true });
  const spool = { version: 2, dir: '/gone', hidden: '.a-0-1.pending', checkpoint: 1, sizeBytes: 135, needsMark: true };
  await commit(files(dir), [spool]);
  expect(textsIn(dir)).toEqual(['"n",text\n1,""\n']);
});
