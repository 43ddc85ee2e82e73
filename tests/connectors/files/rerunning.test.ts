/** What a second run reads, after the files of the first have changed or been given other names. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { csv, jsonl } from '../../../src/connectors/files/index.js';
import { parquet } from '../../../src/connectors/parquet/index.js';
import { temporaryFolder } from '../drive.js';
import { type AnySource, Rerun } from '../rerun.js';

vi.mock('node:fs', async (original) => {
  const real = await original<typeof fs>();
  return { ...real, readSync: vi.fn(real.readSync) };
});

type Options = { sameContent?: 'skip' | 'read' };

interface Kind {
  readonly name: string;
  bytesOf(values: readonly number[]): Buffer;
  /** The bytes that add these rows to a file. */
  more?(values: readonly number[]): Buffer;
  sourceOf(glob: string, options?: Options): AnySource;
}

const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, i) => from + i);
const PADDING = 'x'.repeat(40);
const csvRows = (values: readonly number[]) => Buffer.from(values.map((n) => `${n},${PADDING}\n`).join(''));
const jsonRows = (values: readonly number[]) =>
  Buffer.from(values.map((n) => `{"n":${n},"s":"${PADDING}"}\n`).join(''));

const CSV: Kind = {
  name: 'csv',
  bytesOf: (values) => Buffer.concat([Buffer.from('n,s\n'), csvRows(values)]),
  more: csvRows,
  sourceOf: (glob, options) => csv(glob, { n: 'int' }, options),
};
const JSONL: Kind = { name: 'jsonl', bytesOf: jsonRows, more: jsonRows, sourceOf: jsonl };
const GZIP: Kind = {
  ...CSV,
  name: 'gzip',
  bytesOf: (values) => gzipSync(CSV.bytesOf(values), { level: 0 }),
  more: (values) => gzipSync(csvRows(values)),
};
const PARQUET: Kind = {
  name: 'parquet',
  bytesOf: (values) =>
    Buffer.from(
      parquetWriteBuffer({ columnData: [{ name: 'n', data: [...values], type: 'INT32' }], codec: 'UNCOMPRESSED' }),
    ),
  sourceOf: (glob, options) => parquet(glob, { n: 'int' }, options),
};

/** Several reads long. */
const ALL = range(1000, 5000);
const OTHERS = range(7000, 7003);

function put(path: string, bytes: Buffer | string): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, bytes);
}

/** A file of its own, which not even its time ties to another. */
function putDistinct(path: string, bytes: Buffer): void {
  put(path, bytes);
  fs.utimesSync(path, 1e9, 1e9);
}

beforeEach(() => {
  const before = process.cwd();
  process.chdir(temporaryFolder());
  onTestFinished(() => process.chdir(before));
});

describe.each([CSV, JSONL, GZIP, PARQUET])('$name', ({ bytesOf, more, sourceOf }) => {
  async function begun(maxReads: number = Infinity, glob: string = 'in/*') {
    put('in/a', bytesOf(ALL));
    const job = new Rerun();
    return { job, first: await job.run(sourceOf(glob), maxReads) };
  }

  const copyJob = (): void => {
    fs.cpSync('in', 'copy/in', { recursive: true });
    process.chdir('copy');
  };
  const SAME_FILE: [string, () => unknown][] = [
    ['spelled as an absolute path', () => resolve('in/a')],
    ['spelled with dots', () => './in/../in/a'],
    ['seen from another working folder', () => process.chdir('in') ?? 'a'],
    ['behind a symbolic link', () => fs.symlinkSync('in/a', 'b') ?? 'b'],
    ['in a linked folder', () => fs.symlinkSync('in', 'other') ?? 'other/*'],
    ['behind a hard link', () => fs.linkSync('in/a', 'b') ?? 'b'],
    ['matched along with its links', () => fs.linkSync('in/a', 'in/0') ?? fs.symlinkSync('a', 'in/1')],
    ['renamed', () => fs.renameSync('in/a', 'in/b')],
    ['moved with its folder', () => fs.renameSync('in', 'done') ?? 'done/*'],
    ['touched', () => fs.utimesSync('in/a', 1e9, 1e9)],
    ['written again', () => put('new', bytesOf(ALL)) ?? fs.renameSync('new', 'in/a')],
    ['copied along with the job', copyJob],
    ['copied along with the job, and spelled as an absolute path', () => copyJob() ?? resolve('in/*')],
    ['moved to another disk', () => void execFileSync('cp', ['-p', 'in/a', 'in/b']) ?? fs.rmSync('in/a')],
  ];

  describe.each([
    ['finished', Infinity],
    ['half read', 1],
  ])('a file that was %s', (_, maxReads) => {
    test.each(SAME_FILE)('counts once when it is %s', async (_, change) => {
      const { job, first } = await begun(maxReads);
      const glob = (change() as string | undefined) ?? 'in/*';
      expect([...first, ...(await job.run(sourceOf(glob)))]).toEqual(ALL);
      expect(await job.run(sourceOf(glob))).toEqual([]);
    });

    test.each([
      ['replaced', OTHERS],
      ['replaced by a longer one', range(0, 6000)],
      ['cut short', ALL.slice(0, 500)],
      ['edited in the middle, to the same size', ALL.with(700, 1701)],
    ])('stops the job when it is %s, under any spelling', async (_, values) => {
      const { job } = await begun(maxReads);
      put('in/a', bytesOf(values));
      fs.linkSync('in/a', 'link');
      for (const name of ['in/a', resolve('in/a'), 'link']) {
        await expect(job.run(sourceOf(name))).rejects.toThrow(new RegExp(`^${name} .*Put the old file back`));
      }
      put('in/a', bytesOf(ALL));
      await job.run(sourceOf('in/*'));
    });

    test('does not hide another that its name means in another working folder', async () => {
      const { job, first } = await begun(maxReads);
      put('other/in/a', bytesOf(OTHERS));
      process.chdir('other');
      expect([...first, ...(await job.run(sourceOf('in/*')))]).toEqual([...ALL, ...OTHERS]);
      process.chdir('..');
      expect(await job.run(sourceOf('in/*'))).toEqual([]);
    });

    test('may hand its name on to a new file', async () => {
      const { job, first } = await begun(maxReads);
      fs.renameSync('in/a', 'in/a.1');
      put('in/a', bytesOf(OTHERS));
      expect([...first, ...(await job.run(sourceOf('in/*')))]).toEqual([...ALL, ...OTHERS]);
    });

    if (more === undefined) return;
    test('gives the rows that were appended, also under a new name', async () => {
      const { job, first } = await begun(maxReads);
      fs.appendFileSync('in/a', more(OTHERS));
      expect([...first, ...(await job.run(sourceOf('in/*')))]).toEqual([...ALL, ...OTHERS]);
      fs.appendFileSync('in/a', more([1]));
      fs.renameSync('in/a', 'in/b');
      expect(await job.run(sourceOf('in/*'))).toEqual([1]);
    });
  });

  test('a file counts once among its links in a first run', async () => {
    put('in/a', bytesOf(OTHERS));
    fs.linkSync('in/a', 'in/b');
    fs.symlinkSync('a', 'in/c');
    expect(await new Rerun().run(sourceOf('in/*'))).toEqual(OTHERS);
  });

  test('a file that was not begun counts once under another spelling, and in another folder', async () => {
    put('in/b', bytesOf(OTHERS));
    const { job, first } = await begun(1);
    const moved = new Rerun(job.splits);
    expect([...first, ...(await job.run(sourceOf(resolve('in/*'))))]).toEqual([...ALL, ...OTHERS]);
    fs.renameSync('in', 'moved');
    expect([...first, ...(await moved.run(sourceOf('moved/*')))]).toEqual([...ALL, ...OTHERS]);
  });

  test('finished files may be deleted, even all of them, but a misspelt pattern is an error', async () => {
    const { job } = await begun();
    fs.rmSync('in/a');
    expect(await job.run(sourceOf('in/*'))).toEqual([]);
    await expect(job.run(sourceOf('inn/*'))).rejects.toThrow('No file matches');
    put('in/b', bytesOf(OTHERS));
    expect(await job.run(sourceOf('in/*'))).toEqual(OTHERS);
  });

  test('a replaced file is read once it has the other name that the error asks for', async () => {
    const { job } = await begun();
    put('in/a', bytesOf(OTHERS));
    await expect(job.run(sourceOf('in/*'))).rejects.toThrow('give it another name');
    fs.renameSync('in/a', 'in/b');
    expect(await job.run(sourceOf('in/*'))).toEqual(OTHERS);
  });

  test('a file that was replaced after the job was moved stops it', async () => {
    const { job } = await begun();
    copyJob();
    fs.rmSync('../in', { recursive: true });
    put('in/a', bytesOf(ALL.with(2000, 1001)));
    await expect(job.run(sourceOf('in/*'))).rejects.toThrow('in/a was replaced');
  });

  test('files that start alike are all read, though the first is gone', async () => {
    const { job } = await begun();
    putDistinct('in/b', bytesOf([...ALL, 1]));
    putDistinct('in/c', bytesOf(ALL.with(2000, 1001)));
    fs.rmSync('in/a');
    expect(await job.run(sourceOf('in/*'))).toEqual([...ALL, 1, ...ALL.with(2000, 1001)]);
  });

  test('a file without rows hides no other, and is read when it has some', async () => {
    put('in/a', bytesOf([]));
    const job = new Rerun();
    await job.run(sourceOf('in/*'));
    put('in/b', bytesOf([1]));
    expect(await job.run(sourceOf('in/*'))).toEqual([1]);
    put('in/a', bytesOf([2]));
    expect(await job.run(sourceOf('in/*'))).toEqual([2]);
  });

  test('equal files that exist side by side are both read, in one run or in two', async () => {
    put('in/b', bytesOf(ALL));
    const { job, first } = await begun();
    expect(first).toEqual([...ALL, ...ALL]);
    put('in/c', bytesOf(ALL));
    expect(await job.run(sourceOf('in/c'))).toEqual(ALL);
  });

  test('a file that equals one that is gone stops the job until the option says what it is', async () => {
    const { job } = await begun();
    putDistinct('in/b', bytesOf(ALL));
    fs.rmSync('in/a');
    await expect(job.run(sourceOf('in/*'))).rejects.toThrow(/^in\/b .* in\/a.*sameContent: 'skip'.*'read'/);
    expect(await new Rerun(job.splits).run(sourceOf('in/*', { sameContent: 'read' }))).toEqual(ALL);
    expect(await job.run(sourceOf('in/*', { sameContent: 'skip' }))).toEqual([]);
    expect(await job.run(sourceOf('in/*'))).toEqual([]);
  });

  test('a finished file that has not changed is not read at all', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
    onTestFinished(() => void vi.useRealTimers());
    const { job } = await begun();
    vi.mocked(fs.readSync).mockClear();
    expect(await job.run(sourceOf('in/*'))).toEqual([]);
    expect(fs.readSync).not.toHaveBeenCalled();
  });
});

describe.each([CSV, JSONL])('$name and its gzip', ({ bytesOf, more, sourceOf }) => {
  const zip = (): void => put('a.gz', gzipSync(fs.readFileSync('a')));

  test.each([Infinity, 1])('count once after %d reads, as it is zipped, appended to and unzipped', async (maxReads) => {
    put('a', bytesOf(ALL));
    const job = new Rerun();
    const values = await job.run(sourceOf('*'), maxReads);
    zip();
    fs.rmSync('a');
    fs.appendFileSync('a.gz', gzipSync(more!([1])));
    values.push(...(await job.run(sourceOf('*'), maxReads)));
    put('a', Buffer.concat([gunzipSync(fs.readFileSync('a.gz')), more!([2])]));
    fs.rmSync('a.gz');
    values.push(...(await job.run(sourceOf('*'))));
    expect(values).toEqual([...ALL, 1, 2]);
  });

  test('count once while both exist, and as the plain one grows', async () => {
    put('a', bytesOf(ALL));
    zip();
    const job = new Rerun();
    expect(await job.run(sourceOf('*'))).toEqual(ALL);
    expect(await job.run(sourceOf('a.gz'))).toEqual([]);
    fs.appendFileSync('a', more!([1]));
    expect(await job.run(sourceOf('*'))).toEqual([1]);
    expect(await job.run(sourceOf('*'))).toEqual([]);
  });

  test('are not compared again while neither changes', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
    onTestFinished(() => void vi.useRealTimers());
    put('a', bytesOf(ALL));
    zip();
    const job = new Rerun();
    await job.run(sourceOf('*'));
    await job.run(sourceOf('*'));
    vi.mocked(fs.readSync).mockClear();
    expect(await job.run(sourceOf('*'))).toEqual([]);
    expect(fs.readSync).not.toHaveBeenCalled();
  });

  test('count once when gzip has kept the time and the result has been moved', async () => {
    put('a', bytesOf(ALL));
    const job = new Rerun();
    await job.run(sourceOf('*'));
    execFileSync('gzip', ['a']);
    fs.renameSync('a.gz', 'b.gz');
    expect(await job.run(sourceOf('*'))).toEqual([]);
  });

  test('are both read if their content differs', async () => {
    put('a', bytesOf(ALL));
    const job = new Rerun();
    await job.run(sourceOf('*'));
    zip();
    put('a', bytesOf(ALL.with(3000, 1)));
    expect(await job.run(sourceOf('*'))).toEqual(ALL.with(3000, 1));
    expect(await new Rerun().run(sourceOf('*'))).toHaveLength(ALL.length * 2);
  });

  test('stop the job if the file was edited before it was zipped', async () => {
    put('a', bytesOf(ALL));
    const job = new Rerun();
    await job.run(sourceOf('*'));
    put('a.gz', gzipSync(bytesOf(ALL.with(2000, 1001))));
    fs.rmSync('a');
    await expect(job.run(sourceOf('*'))).rejects.toThrow('a.gz was replaced or edited');
  });
});

test('a last line with no line end may be ended, but may not grow', async () => {
  put('a', 'n\n1');
  const job = new Rerun();
  await job.run(CSV.sourceOf('a'));
  fs.appendFileSync('a', '\n2');
  expect(await job.run(CSV.sourceOf('a'))).toEqual([2]);
  fs.appendFileSync('a', '3\n');
  await expect(job.run(CSV.sourceOf('a'))).rejects.toThrow('a has grown in the middle of line 3');
});

test('equal Parquet files in two partitions are both read, though they are linked or the first is gone', async () => {
  const source = () => parquet('*/a', { n: 'int', day: 'int' });
  put('day=1/a', PARQUET.bytesOf([1]));
  fs.mkdirSync('day=2');
  fs.linkSync('day=1/a', 'day=2/a');
  const job = new Rerun();
  expect(await job.run(source())).toEqual([1, 1]);
  expect(await job.run(source())).toEqual([]);
  put('day=3/a', PARQUET.bytesOf([1]));
  for (const day of [1, 2]) fs.rmSync(`day=${day}/a`);
  expect(await job.run(source())).toEqual([1]);
});

describe('a pipe that had ended', () => {
  async function piped(job: Rerun, text: string, name: string = 'pipe'): Promise<unknown[]> {
    if (!fs.existsSync('pipe')) execFileSync('mkfifo', ['pipe']);
    const [values] = await Promise.all([job.run(CSV.sourceOf(name)), writeFile('pipe', text)]);
    return values;
  }

  test('gives what follows the same bytes, may be empty, and refuses other bytes', async () => {
    const job = new Rerun();
    expect(await piped(job, 'n\n1\n')).toEqual([1]);
    expect(await piped(job, 'n\n1\n2\n', resolve('pipe'))).toEqual([2]);
    expect(await piped(job, '')).toEqual([]);
    await expect(piped(job, 'n\n3\n4\n')).rejects.toThrow('does not start with the same bytes');
  });

  test('is not counted again from a file of the same content', async () => {
    const job = new Rerun();
    await piped(job, 'n\n1\n');
    put('a', 'n\n1\n');
    await expect(job.run(CSV.sourceOf('a'))).rejects.toThrow('sameContent');
    expect(await job.run(CSV.sourceOf('a', { sameContent: 'skip' }))).toEqual([]);
  });
});

describe('a position of version 1', () => {
  const TEXT = 'n\n1\n2\n';
  const position = { version: 1, offset: 6, line: 4, headCrc: 2166976597, tailCrc: 2166976597 };
  const stored = (isDone = true) => new Rerun([{ name: 'a', position, isDone }]);

  test.each([true, false])('gives what is new under another spelling or in gzip, if finished is %s', async (isDone) => {
    put('a', `${TEXT}3\n`);
    expect(await stored(isDone).run(CSV.sourceOf(resolve('a')))).toEqual([3]);
    execFileSync('gzip', ['a']);
    expect(await stored(isDone).run(CSV.sourceOf('*'))).toEqual([3]);
  });

  test('stops at a replaced file, and at a renamed one that it cannot tell from an equal one', async () => {
    put('a', 'n\n3\n4\n');
    await expect(stored().run(CSV.sourceOf('*'))).rejects.toThrow('a was replaced');
    fs.rmSync('a');
    put('b', TEXT);
    await expect(stored().run(CSV.sourceOf('*'))).rejects.toThrow('sameContent');
  });

  test('follows a file into another folder, and after one run through a renaming too', async () => {
    put('done/a', TEXT);
    const job = stored();
    expect(await job.run(CSV.sourceOf('done/*'))).toEqual([]);
    fs.renameSync('done/a', 'done/b');
    expect(await job.run(CSV.sourceOf('done/*'))).toEqual([]);
  });

  test('goes on once in a file that was stored under two spellings', async () => {
    put('a', `${TEXT}3\n`);
    const job = new Rerun([...stored().splits, { name: resolve('a'), position, isDone: false }]);
    expect(await job.run(CSV.sourceOf('a'))).toEqual([3]);
    expect(await job.run(CSV.sourceOf(resolve('a')))).toEqual([]);
  });

  test('of a gzip file goes on in an appended member, and knows the file when it is unzipped', async () => {
    const zipped = Buffer.from('1f8b0800000000000203cbe332e432e232e60200d5c7aec208000000', 'hex');
    const end = { version: 1, offset: 28, unzippedOffset: 8, line: 5, headCrc: 1200470145, tailCrc: 1200470145 };
    const job = () => new Rerun([{ name: 'a.gz', position: end, isDone: true }]);
    put('a.gz', Buffer.concat([zipped, gzipSync('4\n')]));
    expect(await job().run(CSV.sourceOf('*'))).toEqual([4]);
    fs.rmSync('a.gz');
    put('a', gunzipSync(zipped));
    expect(await job().run(CSV.sourceOf('*'))).toEqual([]);
  });

  test('of a Parquet file is not counted again under another spelling, and stops at a replaced file', async () => {
    fs.copyFileSync(new URL('../parquet/stored/numbers.parquet', import.meta.url), 'a');
    const end = { version: 1, row: 2, sizeBytes: 168, footerCrc: 4148930152 };
    const job = () => new Rerun([{ name: 'a', position: end, isDone: true }]);
    expect(await job().run(PARQUET.sourceOf(resolve('a')))).toEqual([]);
    put('a', PARQUET.bytesOf(ALL));
    await expect(job().run(PARQUET.sourceOf('a'))).rejects.toThrow('a was replaced');
  });
});

test('a job that has followed its files cannot go on without follow', async () => {
  put('a', 'n\n1\n');
  const position = { version: 1, offset: 4, line: 3, head: 'n\n1\n', tailCrc: 0, id: '1-1', past: [] };
  const job = new Rerun([{ name: 'a#1-1', position, isDone: false }]);
  await expect(job.run(CSV.sourceOf('a'))).rejects.toThrow('Set follow: true');
});

describe.each([CSV, JSONL])('a finished file of $name', ({ bytesOf, more, sourceOf }) => {
  async function finished(values: readonly number[] = ALL): Promise<Rerun> {
    put('in/app.log', bytesOf(values));
    const job = new Rerun();
    await job.run(sourceOf('in/*'));
    return job;
  }

  describe.each([[[]], [[1, 2]]])('that gained %j', (added) => {
    test.each(['app.log.1', 'app.log.1.gz', 'app.log-20260131.gz'])('is read on in its rotation %s', async (name) => {
      const job = await finished();
      const bytes = bytesOf([...ALL, ...added]);
      put(`in/${name}`, name.endsWith('.gz') ? gzipSync(bytes) : bytes);
      put('in/app.log', bytesOf(OTHERS));
      expect(await job.run(sourceOf('in/*'))).toEqual([...added, ...OTHERS]);
      expect(await job.run(sourceOf('in/*'))).toEqual([]);
    });
  });

  test('is not taken for an older rotation that starts like it', async () => {
    const job = await finished([1]);
    putDistinct('in/app.log.7', bytesOf([1, 2]));
    fs.rmSync('in/app.log');
    expect(await job.run(sourceOf('in/*'))).toEqual([1, 2]);
  });

  test('that was a rotation, and is gone, is not taken for a later log with the same first line', async () => {
    put('in/app.log.1', bytesOf([1]));
    const job = new Rerun();
    await job.run(sourceOf('in/*'));
    put('in/app.log', bytesOf([1, 2]));
    fs.utimesSync('in/app.log', 4e9, 4e9);
    fs.rmSync('in/app.log.1');
    expect(await job.run(sourceOf('in/*'))).toEqual([1, 2]);
  });

  test('that is gone is not read again unasked in a longer file that is named after it', async () => {
    const job = await finished();
    put('in/app-old.log.gz', gzipSync(bytesOf([...ALL, 1])));
    fs.rmSync('in/app.log');
    await expect(job.run(sourceOf('in/*'))).rejects.toThrow(/^in\/app-old.log.gz .*sameContent/);
    expect(await job.run(sourceOf('in/*', { sameContent: 'skip' }))).toEqual([1]);
  });

  test('is read on when it grows in a copy of the job', async () => {
    const job = await finished();
    fs.cpSync('in', 'copy/in', { recursive: true });
    process.chdir('copy');
    fs.appendFileSync('in/app.log', more!(OTHERS));
    expect(await job.run(sourceOf('in/*'))).toEqual(OTHERS);
  });

  test('stops a copy of the job in which it was edited', async () => {
    const job = await finished();
    put('copy/in/app.log', bytesOf(ALL.with(2000, 1)));
    process.chdir('copy');
    await expect(job.run(sourceOf('in/*'))).rejects.toThrow(/^in\/app.log .*Put the old file back/);
  });

  test('that has only blank lines may be followed by an equal one', async () => {
    const blank = Buffer.concat([bytesOf([]), Buffer.from('\r\n\n')]);
    put('in/monday', blank);
    const job = new Rerun();
    await job.run(sourceOf('in/*'));
    putDistinct('in/tuesday', blank);
    fs.rmSync('in/monday');
    expect(await job.run(sourceOf('in/*'))).toEqual([]);
    fs.appendFileSync('in/tuesday', more!([1]));
    expect(await job.run(sourceOf('in/*'))).toEqual([1]);
  });
});
