/** Standard input and output, through a real process with real worker threads. */
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, rmSync, symlinkSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { jsonl } from '../../src/connectors/files/index.js';
import { context, fileWith, temporaryFolder } from './drive.js';
import type { Task } from './worker-program.js';

interface Report {
  rows?: string[];
  position?: unknown;
  error?: string;
}

const dir = mkdtempSync(join(tmpdir(), 'millrace-'));
const program = join(dir, 'program.mjs');
const STDIN = { kind: 'read', path: '-' } as const;

beforeAll(() => {
  const entry = fileURLToPath(new URL('./worker-program.ts', import.meta.url));
  buildSync({ entryPoints: [entry], bundle: true, platform: 'node', format: 'esm', outfile: program });
  symlinkSync(fileURLToPath(new URL('../../node_modules', import.meta.url)), join(dir, 'node_modules'), 'junction');
});
afterAll(() => rmSync(dir, { recursive: true }));

function linesOf<Line>(output: Buffer): Line[] {
  return String(output)
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

function run<Line = Report>(task: Task, input: string | Buffer | number = ''): Line[] {
  const options = typeof input === 'number' ? { stdio: [input] } : { input };
  return linesOf(spawnSync(process.execPath, [program, JSON.stringify(task)], { ...options, maxBuffer: 1e8 }).stdout);
}

function start(task: Task) {
  const child = spawn(process.execPath, [program, JSON.stringify(task)]);
  onTestFinished(() => void child.kill());
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const next = async (): Promise<Report> => JSON.parse((await lines.next()).value);
  return { stdin: child.stdin, next, exited: once(child, 'exit') };
}

const rowsOf = (reports: Report[]): unknown[] => reports.flatMap((report) => report.rows ?? report.error);

test('whole lines are delivered as they arrive, and the last one at the end', async () => {
  const { stdin, next, exited } = start(STDIN);
  stdin.write('\ufeffn\n1\n2');
  expect((await next()).rows).toEqual(['1@stdin:2']);
  stdin.write('3\n4');
  expect((await next()).rows).toEqual(['23@stdin:3']);
  stdin.end();
  expect((await next()).rows).toEqual(['4@stdin:4']);
  expect(await exited).toEqual([0, null]);
});

test('a record longer than a block is delivered while the input stays open', async () => {
  const { stdin, next } = start(STDIN);
  stdin.write(`n,text\n1,"${'x\n'.repeat(300_000)}"\n`);
  expect((await next()).rows).toEqual(['1@stdin:2']);
});

test('the signal ends a waiting read, and the process exits with its input still open', async () => {
  const { stdin, next, exited } = start({ ...STDIN, abortAfterRows: 1 });
  stdin.write('n\n1\n');
  expect(rowsOf([await next(), await next()])).toEqual(['1@stdin:2', 'stopped']);
  expect(await exited).toEqual([0, null]);
});

test('a resumed job skips the same input, and refuses other input', () => {
  const consumed = `n\n${'1\n'.repeat(100_000)}`;
  const task = { ...STDIN, from: run(STDIN, consumed).at(-1)?.position };
  expect(rowsOf(run(task, `${consumed}2\n`))).toEqual(['2@stdin:100002']);
  expect(run(task, consumed)).toEqual([]);
  for (const other of [`${consumed.replace('1', '7')}2\n`, 'n\n1\n', '']) {
    expect(run(task, other)).toEqual([{ error: expect.stringContaining('Feed it the same input') }]);
  }
});

test('gzip is unzipped, resumes as its content would, and is refused if it is cut short', () => {
  const task = { ...STDIN, from: run(STDIN, 'n\n1\n').at(-1)?.position };
  const zipped = gzipSync('n\n1\n2\n3');
  expect(rowsOf(run(task, zipped))).toEqual(['2@stdin:3', '3@stdin:4']);
  expect(rowsOf(run(task, zipped.subarray(0, -1)))).toEqual([
    '2@stdin:3',
    expect.stringMatching(/cut short.*stdin:4/s),
  ]);
});

test('a resume refuses input that goes on in the line that was its last', () => {
  const task = { ...STDIN, from: run(STDIN, 'n\n1\n2').at(-1)?.position };
  expect(rowsOf(run(task, 'n\n1\n23\n'))).toEqual([expect.stringContaining('in the middle of line 3')]);
  expect(rowsOf(run(task, 'n\n1\n2\n3\n'))).toEqual(['3@stdin:4']);
  expect(run(task, 'n\n1\n2')).toEqual([]);
});

test.skipIf(process.platform === 'win32').each([
  ['half a line', Buffer.from('1\n2')],
  ['half a gzip member', gzipSync('1\n2').subarray(0, -1)],
])('a stop that also ends the producer leaves %s unread', async (_, bytes) => {
  const path = join(temporaryFolder(), 'pipe');
  execFileSync('mkfifo', [path]);
  const stop = new AbortController();
  const reads = jsonl(path).read(path, undefined, context({ signal: stop.signal })) as AsyncGenerator;
  await Promise.all([reads.next(), writeFile(path, bytes)]);
  setTimeout(() => stop.abort(new Error('stopped')), 50);
  await expect(reads.next()).rejects.toThrow('stopped');
});

test('an endless record is refused', () => {
  const reports = run(STDIN, `n\n1\n"${'x\n'.repeat(34_000_000)}`);
  expect(rowsOf(reports)).toEqual(['1@stdin:2', expect.stringMatching(/64 MiB.*stdin:3/s)]);
});

test('a redirected file is read', () => {
  const fd = openSync(fileWith('n\n1\n2\n'), 'r');
  onTestFinished(() => closeSync(fd));
  expect(rowsOf(run(STDIN, fd))).toEqual(['1@stdin:2', '2@stdin:3']);
});

test.skipIf(process.platform === 'win32')('a named pipe is read, whenever its writer comes', async () => {
  const path = join(temporaryFolder(), 'pipe');
  execFileSync('mkfifo', [path]);
  const { next, exited } = start({ kind: 'read', path });
  await writeFile(path, 'n\n1\n');
  expect((await next()).rows).toEqual([`1@${path}:2`]);
  expect(await exited).toEqual([0, null]);
});

test.skipIf(process.platform === 'win32')("a shell's process substitution is read", () => {
  const script = String.raw`exec 7< <(printf 'n\n1\n'); "$@"`;
  const task = JSON.stringify({ kind: 'read', path: '/dev/fd/7' });
  const output = execFileSync('bash', ['-c', script, 'bash', process.execPath, program, task]);
  expect(rowsOf(linesOf(output))).toEqual(['1@/dev/fd/7:2']);
});

test('lines printed by several workers are whole, and in order for each', () => {
  const lines = run<[number, number]>({ kind: 'print', workers: 3, batches: 10 });
  for (const worker of [0, 1, 2]) {
    const numbers = lines.filter((line) => line[0] === worker).map((line) => line[1]);
    expect(numbers).toEqual(Array.from({ length: 1000 }, (_, n) => n));
  }
});
