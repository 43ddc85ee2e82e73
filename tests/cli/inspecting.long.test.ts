import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type App, type RunOptions, start } from 'millrace';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { withLatest } from '../../src/checkpoint/inspect/latest.js';
import type { StateRow } from '../../src/checkpoint/inspect/types.js';
import { type Manifest, writeManifest } from '../../src/checkpoint/stored/manifest.js';
import { snapshotOf } from '../../src/checkpoint/stored/snapshot.js';
import { pagesOf } from '../../src/cli/state/scan.js';
import { withoutState } from '../../src/cli/state/without-state.js';
import { FolderStore } from '../../src/objects/folder.js';
import { Child, type Ended, folderWith, MAIN, ROOT, rows } from '../harness/child.js';
import { type Answer, KEYS, mockS3, reply } from '../objects/mock-s3.js';
import counting, { type Params } from './counting-job.js';

const JOB = join(ROOT, 'tests/cli/counting-job.ts');
const base = mkdtempSync(join(tmpdir(), 'millrace-inspecting-'));
/** A job of 10 keys that has read two rounds and stopped. Its checkpoints are in a folder of their own. */
const dir = join(base, 'job');
const storage = join(base, 'storage');
const savepoint = join(base, 'savepoint');

const millrace = (...args: string[]): Promise<Ended> => new Child(base, [process.execPath, MAIN, ...args]).ended;
const latestIn = (path: string): Promise<Manifest> => withLatest(new FolderStore(path), (manifest) => manifest);

async function running(options: RunOptions, params: Params, recordsIn: number): Promise<App> {
  const app = await start(counting, { workers: 1, ...options, params });
  await vi.waitFor(() => expect(app.status().recordsIn).toBe(recordsIn), { timeout: 60_000 });
  return app;
}

async function valuesIn(path: string, step: string, ...key: string[]): Promise<unknown[]> {
  const values = [];
  for await (const page of pagesOf(new FolderStore(path), { step, key, limit: 20_000 })) {
    values.push(...page.rows.map(({ value }) => value));
  }
  return values;
}

/** The stopped job, as if its checkpoints were in S3. What is written there is served as text. */
async function jobInS3() {
  const objects = new Map(readdirSync(storage).map((name) => [`job/${name}`, readFileSync(join(storage, name))]));
  const answer: Answer = (response, seen) => {
    const { pathname, searchParams } = new URL(seen.url, 'http://127.0.0.1');
    const name = pathname.replace('/bucket/', '');
    if (seen.method === 'PUT') objects.set(name, Buffer.from(seen.body));
    if (!searchParams.has('list-type')) return void response.end(seen.method === 'GET' ? objects.get(name) : '');
    const listed = [...objects]
      .filter(([key]) => key.startsWith(searchParams.get('prefix')!))
      .map(
        ([key, { length }]) =>
          `<Key>${key}</Key><LastModified>2024-05-06T07:08:09Z</LastModified><Size>${length}</Size>`,
      );
    const contents = listed.map((each) => `<Contents>${each}</Contents>`).join('');
    reply(200, `<ListBucketResult>${contents}</ListBucketResult>`)(response, seen);
  };
  const { s3, seen } = await mockS3(answer);
  const env = {
    AWS_ENDPOINT_URL: s3.endpoint,
    AWS_ENDPOINT_URL_S3: s3.endpoint,
    AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
    AWS_SESSION_TOKEN: KEYS.sessionToken,
  };
  const folder = folderWith({ 'millrace-storage': 's3://bucket/job' });
  return {
    inS3: (command: string, ...args: string[]) =>
      new Child(base, [process.execPath, MAIN, command, folder, ...args], env).ended,
    written: () => seen.filter(({ method }) => method !== 'GET' && method !== 'HEAD').map(({ url }) => url),
  };
}

beforeAll(async () => {
  const app = await running({ dir, checkpoint: { storage } }, { keys: 10, rounds: 2 }, 20);
  await app.savepoint(savepoint);
  await app.stop();
}, 120_000);
afterAll(() => rmSync(base, { recursive: true, force: true }));

describe('state', () => {
  test('lists the steps and positions of a job whose checkpoints are elsewhere', async () => {
    const { code, stdout, stderr } = await millrace('state', dir);
    expect(stderr).toMatch(/^Checkpoint \d+, in .*storage\.\n$/);
    expect(stdout).toMatch(/^table +[\d.]+ (?:bytes|KB) +id, round +row +table: latest$/m);
    expect(stdout).toMatch(/^hits +only +\S+ +20$/m);
    expect(code).toBe(0);
  });

  test('gets a key from a savepoint, and prints no control character', async () => {
    const { stdout, stderr } = await millrace('state', savepoint, 'groups', 'odd\u001b[2J');
    expect(stdout).toBe('kind="odd\\u001b[2J"\n  row  { rows: 4 }\n');
    expect(stderr).toContain('Savepoint of checkpoint');
  });

  test('scans as JSON, and says when a limit has left rows out', async () => {
    const [all, some] = await Promise.all(
      ['10', '3'].map((limit) => millrace('state', dir, 'first', '--json', '--limit', limit)),
    );
    expect(
      rows<StateRow>(all!.stdout)
        .map(({ key }) => key.id)
        .sort(),
    ).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    expect(all!.stderr).toBe('');
    expect(rows(some!.stdout)).toEqual(rows(all!.stdout).slice(0, 3));
    expect(some!.stderr).toContain('There are more rows');
  });

  test.each([
    [[dir, 'frist'], "The steps with state are 'first', 'groups',"],
    [[join(base, 'nowhere')], 'does not exist'],
    [[JOB], 'is not a folder'],
  ])('fails with advice (%#)', async (args, advice) => {
    expect(await millrace('state', ...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(advice) });
  });

  test("points to a savepoint if the storage is the job's own object", async () => {
    const { code, stderr } = await millrace('state', folderWith({ 'millrace-storage': 'vault:jobs/7' }));
    expect([code, stderr]).toEqual([1, expect.stringMatching(/vault:jobs\/7.*take a savepoint/)]);
  });

  test('only reads from S3, and so takes no prefix over', async () => {
    const { inS3, written } = await jobInS3();
    const { stdout, stderr } = await inS3('state', 'first', '7');
    expect(stdout, stderr).toBe('id=7\n  n  2\n');
    expect(written()).toEqual([]);
  });

  test('a scan keeps to its checkpoint when the files are removed under it', async () => {
    const copy = folderWith();
    cpSync(storage, copy, { recursive: true });
    const found = [];
    for await (const page of pagesOf(new FolderStore(copy), { step: 'first', key: [], limit: 3 })) {
      found.push(...page.rows);
      rmSync(copy, { recursive: true, force: true });
    }
    expect(found).toHaveLength(10);
  });

  test('a checkpoint that goes before it is opened gives way to the next', async () => {
    const copy = folderWith();
    cpSync(storage, copy, { recursive: true });
    const first = await latestIn(copy);
    const files = new FolderStore(copy);
    vi.spyOn(files, 'list').mockImplementationOnce(async () => {
      const names = readdirSync(copy);
      await writeManifest(files, { ...first, checkpoint: first.checkpoint + 1 });
      await files.remove(`${first.checkpoint}.manifest`);
      return names;
    });
    expect(await withLatest(files, ({ checkpoint }) => checkpoint)).toBe(first.checkpoint + 1);
  });
});

describe('reset', () => {
  test('drops only what is named, also from LMDB, and not while the job runs', { timeout: 120_000 }, async () => {
    const keys = 30_000;
    const options = { dir: folderWith(), memory: '2MB', checkpoint: '50ms' } as const;
    const checkpoints = join(options.dir, 'checkpoints');
    const app = await running(options, { keys, rounds: 2 }, keys * 2);
    try {
      await vi.waitFor(
        async () => {
          const { segments } = snapshotOf((await latestIn(checkpoints)).steps, 'keyed', 'first')!;
          expect(segments.some(({ isStored }) => isStored)).toBe(true);
          expect(await valuesIn(checkpoints, 'first', String(keys - 1))).toEqual([2]);
        },
        { timeout: 60_000 },
      );
      expect((await millrace('state', options.dir, 'first', '7')).stdout).toBe('id=7\n  n  2\n');
      const refused = await millrace('reset', options.dir, '--state', 'first');
      expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining('is running. Stop it')]);
    } finally {
      await app.stop();
    }

    const { stdout } = await millrace(
      'reset',
      options.dir,
      '--json',
      ...['first', 'hourly', 'groups'].flatMap((id) => ['--state', id]),
    );
    expect(JSON.parse(stdout)).toMatchObject({ dropped: ['first', 'hourly'], rebuilt: ['groups'] });
    await (await running(options, { keys, rounds: 3 }, keys)).stop();
    expect(await valuesIn(checkpoints, 'first')).toEqual(Array(keys).fill(1));
    expect(await valuesIn(checkpoints, 'second')).toEqual(Array(keys).fill(3));
    expect(await valuesIn(checkpoints, 'hourly', 'even')).toEqual([{ rounds: 1, ids: 2 }]);
    expect(await valuesIn(checkpoints, 'groups', 'even')).toEqual([{ rows: 6 }]);
  });

  test("a table's groups go with it, also where the checkpoints are elsewhere", async () => {
    const options = { dir: folderWith(), checkpoint: { storage: folderWith() } };
    cpSync(storage, options.checkpoint.storage, { recursive: true });
    writeFileSync(join(options.dir, 'millrace-storage'), options.checkpoint.storage);
    const { code, stderr } = await millrace('reset', options.dir, '--state', 'table');
    expect([code, stderr]).toEqual([
      0,
      expect.stringMatching(/'table', which starts empty.\n.*'groups', which the next/),
    ]);
    await (await running(options, { keys: 10, rounds: 3 }, 10)).stop();
    expect(await valuesIn(options.checkpoint.storage, 'groups', 'even')).toEqual([{ rows: 2 }]);
  });

  test('in S3 it claims the prefix, and writes only the next manifest', async () => {
    const { inS3, written } = await jobInS3();
    const { code, stderr } = await inS3('reset', '--state', 'first');
    const next = (await latestIn(storage)).checkpoint + 1;
    expect(written(), stderr).toEqual(['/bucket/job/millrace-owner', `/bucket/job/${next}.manifest`]);
    expect(code).toBe(0);
  });

  test('leaves a savepoint as it is', async () => {
    const before = readdirSync(savepoint);
    const { code, stderr } = await millrace('reset', savepoint, '--state', 'first');
    expect([code, stderr]).toEqual([1, expect.stringContaining('is a savepoint')]);
    expect(readdirSync(savepoint)).toEqual(before);
  });

  test.each([
    ['hits', 'is a source'],
    ['out', 'is a sink'],
    ['hourly #distinct ids', "is a part of 'hourly'"],
    ['frist', "are 'first', 'groups', 'hourly', 'hundreds', 'second', 'table'."],
  ])('refuses %s', async (id, advice) => {
    const manifest = await latestIn(storage);
    expect(() => withoutState(manifest, ['first', id])).toThrow(advice);
  });

  test('refuses a kept table, which would only be loaded again', async () => {
    const manifest = await latestIn(storage);
    const keeping = (table: string): Manifest => ({
      ...manifest,
      steps: [
        ...manifest.steps.map((step) =>
          step.kind === 'keyed' ? { ...step, schema: { ...step.schema, mayBeKept: true } } : step,
        ),
        { kind: 'sink', id: 'flow.keptIn', prepared: [[{ table }]] },
      ],
    });
    expect(() => withoutState(keeping('table'), ['table'])).toThrow('is kept outside the job');
    expect(withoutState(keeping('other'), ['table']).dropped).toEqual(['table']);
  });

  test('keeps prepared output, watermarks and the records that a step has yet to see', async () => {
    const stopped = await latestIn(storage);
    const inFlight = { file: 'some.inflight', sizeBytes: 1 };
    const steps = stopped.steps.map((step) => {
      if (step.kind === 'input') return { ...step, parts: step.parts.map((part) => ({ ...part, inFlight })) };
      return step.kind === 'sink' ? { ...step, prepared: ['output'] } : step;
    });
    const after = withoutState({ ...stopped, steps }, ['first', 'hourly', 'groups']).manifest.steps;
    for (const id of ['first', 'hourly #distinct rounds', 'table']) {
      expect(snapshotOf(after, 'input', id)).toEqual(snapshotOf(steps, 'input', id));
    }
    for (const id of ['hourly #distinct ids', 'hourly']) {
      expect(snapshotOf(after, 'input', id)).toEqual(snapshotOf(stopped.steps, 'input', id));
    }
    expect(snapshotOf(after, 'input', 'groups')).toBeUndefined();
    expect(snapshotOf(after, 'sink', 'out')!.prepared).toEqual(['output']);
  });
});

describe('check', () => {
  const outcomesIn = ({ stdout }: Ended): string[] =>
    JSON.parse(stdout).deploy.changes.map(({ id, outcome }: Record<string, string>) => `${id} ${outcome}`);

  test('prints the plan, the guarantees and what has no bound, and creates no folder', async () => {
    const { code, stdout } = await millrace('check', JOB, '--dir', 'fresh');
    expect(stdout).toMatch(
      /hourly +tumbling\(1h\): rounds \(distinct\), ids \(distinct\)\n +from hits > filter, keyed by kind/,
    );
    expect(stdout).toMatch(/out +at-least-once/);
    const unbounded = stdout.slice(stdout.indexOf('State without a bound')).match(/^ {2}\S+/gm)!;
    expect(unbounded.map((id) => id.trim()).sort()).toEqual(['first', 'groups', 'hundreds', 'second', 'table']);
    expect(stdout).toContain('would start afresh');
    expect([code, existsSync(join(base, 'fresh'))]).toEqual([0, false]);
  });

  test('says what a start from a savepoint keeps, migrates and starts empty', async () => {
    const ended = await millrace('check', JOB, '--from', savepoint, '--param', 'edit=fits', '--json');
    expect(outcomesIn(ended).sort()).toEqual([
      ...['first migrated', 'first new', 'groups kept', 'hits kept', 'hourly kept', 'hundreds kept'],
      ...['second kept', 'second new', 'table kept'],
    ]);
    expect(ended.code).toBe(0);
  });

  test('fails with every refusal at once, unless each is discarded', async () => {
    const check = ['check', JOB, '--dir', dir, '--param', 'edit=misfits'];
    const refused = await millrace(...check);
    expect(refused.stdout.match(/\S+(?= +REFUSED)/g)!.sort()).toEqual(['hourly', 'second']);
    expect(refused.code).toBe(1);
    const allowed = await millrace(...check, '--discard', 'hourly', '--discard', 'second', '--json');
    expect(outcomesIn(allowed)).toEqual(
      expect.arrayContaining(['hourly dropped', 'hourly new', 'second dropped', 'renamed new']),
    );
    expect(allowed.code).toBe(0);
  });
});

test.each(['state', 'reset', 'check'])('the manual has every flag of %s', async (command) => {
  const { code, stdout } = await millrace(command, '--help');
  const manual = readFileSync(join(ROOT, 'docs/inspecting-state.md'), 'utf8');
  for (const flag of stdout.match(/--\w[\w-]*/g)!) expect(manual).toContain(flag);
  expect(code).toBe(0);
});
