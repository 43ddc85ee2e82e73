import * as fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { csvFormat } from '../../../../src/connectors/files/csv.js';
import { followSource } from '../../../../src/connectors/files/follow/follow-source.js';
import { csv, jsonl } from '../../../../src/connectors/files/index.js';
import { jsonlFormat } from '../../../../src/connectors/files/jsonl.js';
import { folderWith, rows, run } from '../../../harness/child.js';
import { temporaryFolder } from '../../drive.js';
import { type Checkpoint, eventually, Following } from '../../following.js';

type Rotation = 'rename' | 'copy';

/** As logrotate does it: each earlier file moves up by one. */
function rotate(path: string, how: Rotation): void {
  let count = 0;
  while (fs.existsSync(`${path}.${count + 1}`)) count++;
  for (; count > 0; count--) fs.renameSync(`${path}.${count}`, `${path}.${count + 1}`);
  (how === 'rename' ? fs.renameSync : fs.copyFileSync)(path, `${path}.1`);
  fs.writeFileSync(path, '');
}

function scene(content?: string, pattern = 'app.log') {
  const dir = temporaryFolder();
  const path = join(dir, 'app.log');
  if (content !== undefined) fs.writeFileSync(path, content);
  const start = (from?: Checkpoint<number>): Following<number> =>
    new Following(jsonl<number>(join(dir, pattern), { follow: true }), from);
  return { dir, path, start, append: (text: string): void => fs.appendFileSync(path, text) };
}

test('with no match it waits, and finds each file that appears', async () => {
  const { dir, start, append } = scene(undefined, '*.log');
  const job = start();
  append('1\n');
  await job.reaches([1]);
  fs.writeFileSync(join(dir, 'other.log'), '1\n2\n');
  await job.reaches([1, 1, 2]);
  expect(job.openCount).toBe(2);
});

test('it finds files in a folder whose name looks like a glob, made after the start', async () => {
  const { dir, start } = scene(undefined, 'logs (1)/*.log');
  const job = start();
  fs.mkdirSync(join(dir, 'logs (1)'));
  fs.writeFileSync(join(dir, 'logs (1)/app.log'), '1\n');
  await job.reaches([1]);
});

test.each(['', '\ufeff', 'n,no', 'n,note\n', 'n,note\n1,"a\n', 'n,note\n1,"a\nb"\r'])(
  'a file that holds only %j says once that it has caught up, and is read when it is complete',
  async (part) => {
    const { path, append } = scene(part);
    const job = new Following(csv(path, { n: 'int', note: 'string' }, { follow: true }));
    await job.reaches([]);
    append('n,note\n1,"a\nb"\r\n2,"c\n'.slice(part.replace('\ufeff', '').length));
    await job.reaches([{ n: 1, note: 'a\nb' }]);
    expect(job.reads).toEqual([
      [0, 0],
      [1, 0],
    ]);
    expect(job.rejects).toEqual([]);
  },
);

test('pending counts whole records only, and a resume with nothing to read says 0', async () => {
  const { path, start } = scene('1\n2\n3\n4\n5\n6666666');
  const job = new Following(followSource(path, jsonlFormat<number>({}), 4));
  await job.reaches([1, 2, 3, 4, 5]);
  expect(job.reads.map(([, pending]) => pending)).toEqual([6, 2, 0]);
  const resumed = start(await job.stop());
  await resumed.reaches([1, 2, 3, 4, 5]);
  expect(resumed.reads).toEqual([[0, 0]]);
});

describe.each(['app.log', 'app*'])('with the pattern %s', (pattern) => {
  describe.each(['running', 'down'])('while the job is %s', (state) => {
    test.each<Rotation>(['rename', 'copy'])('two rotations by %s lose and repeat nothing', async (how) => {
      const { path, start, append } = scene('1\n', pattern);
      let job = start();
      await job.reaches([1]);
      const checkpoint = state === 'down' ? await job.stop() : undefined;
      for (const text of ['2\n3', '4\n']) {
        append(text);
        rotate(path, how);
      }
      append('5\n');
      if (checkpoint) job = start(checkpoint);
      await job.reaches([1, 2, 3, 4, 5]);
      job = start(await job.stop());
      append('6\n');
      await job.reaches([1, 2, 3, 4, 5, 6]);
      await eventually(() => expect(job.openCount).toBe(1));
      expect(job.rejects).toEqual([]);
    });
  });

  test('earlier rotations are read first if they match, and never otherwise', async () => {
    const { path, start, append } = scene('1\n', pattern);
    rotate(path, 'rename');
    append('2\n');
    const job = start();
    const earlier = pattern === 'app.log' ? [] : [1];
    await job.reaches([...earlier, 2]);
    rotate(path, 'rename');
    append('3\n');
    await job.reaches([...earlier, 2, 3]);
  });
});

test.each([fs.renameSync, fs.copyFileSync])('a rotation to any matching name is not read again (%#)', async (move) => {
  const { dir, path, start, append } = scene('1\n', '*.log');
  const job = start();
  await job.reaches([1]);
  const checkpoint = await job.stop();
  append('2\n');
  move(path, join(dir, 'a-old.log'));
  fs.writeFileSync(path, '3\n');
  const resumed = start(checkpoint);
  await resumed.reaches([1, 2, 3]);
  await eventually(() => expect(resumed.openCount).toBe(1));
});

test('a renamed file is followed until its writer turns to the new one', async () => {
  const { path, start, append } = scene('1\n');
  const job = start();
  await job.reaches([1]);
  append('2\n3');
  rotate(path, 'rename');
  await job.reaches([1, 2]);
  fs.appendFileSync(`${path}.1`, '3\n');
  append('4\n');
  await job.reaches([1, 2, 33, 4]);
});

test('a copy that lacks the last lines read is not read again', async () => {
  const { path, start, append } = scene('1\n', 'app*');
  fs.copyFileSync(path, `${path}.1`);
  append('2\n');
  const job = start();
  await job.reaches([1, 2]);
  fs.writeFileSync(path, '3\n');
  await job.reaches([1, 2, 3]);
  expect(job.rejects).toEqual([]);
});

test('a deleted file is finished and ends its split, and a later one of its name is read', async () => {
  const { path, start, append } = scene('1\n');
  const job = start();
  await job.reaches([1]);
  append('2\n');
  fs.rmSync(path);
  await eventually(() => expect(job.openCount).toBe(0));
  append('1\n');
  await job.reaches([1, 2, 1]);
  const checkpoint = await job.stop();
  fs.rmSync(path);
  const resumed = start(checkpoint);
  await eventually(() => expect(resumed.openCount).toBe(0));
  expect([...job.rejects, ...resumed.rejects, ...resumed.errors]).toEqual([]);
});

test.each<[string, string, (path: string) => void]>([
  ['truncated', '1\n', (path) => fs.truncateSync(path)],
  ['At least 2 unread bytes', '1\n22', (path) => fs.rmSync(path)],
  [
    'compressed',
    '1\n',
    (path) => {
      fs.writeFileSync(`${path}.1.gz`, 'packed');
      fs.utimesSync(`${path}.1.gz`, new Date(), new Date(Date.now() + 1000));
      fs.rmSync(path);
    },
  ],
])('data that cannot be found is a reject that says "%s"', async (words, content, lose) => {
  const { path, start, append } = scene(content);
  const job = start();
  await job.reaches([1]);
  const checkpoint = await job.stop();
  lose(path);
  append('3\n');
  const resumed = start(checkpoint);
  await resumed.reaches([1, 3]);
  expect(resumed.rejects).toEqual([expect.stringContaining(words)]);
});

test.skipIf(process.platform !== 'linux')('descriptors are bounded, and closed by the signal', async () => {
  const { dir, start } = scene(undefined, '*.log');
  const openCount = (): number =>
    fs.readdirSync('/proc/self/fd').filter((fd) => {
      const link = `/proc/self/fd/${fd}`;
      return fs.existsSync(link) && fs.readlinkSync(link).startsWith(dir);
    }).length;
  for (let n = 0; n < 100; n++) fs.writeFileSync(join(dir, `${n}.log`), '1\n');
  const job = start();
  await job.reaches(Array(100).fill(1));
  expect(openCount()).toBe(64);
  await job.stop();
  expect(openCount()).toBe(0);
});

test('follow is refused for standard input, and if it is no boolean', () => {
  expect(() => jsonl('-', { follow: true })).toThrow('Remove the follow option');
  expect(() => jsonl('a', { follow: 'yes' as never })).toThrow('true or false');
});

test('any appends, rotations and resumes give each row once, in order', async () => {
  const action = fc.oneof(
    { weight: 4, arbitrary: fc.record({ bytes: fc.integer({ min: 1, max: 40 }) }) },
    { weight: 2, arbitrary: fc.record({ how: fc.constantFrom<Rotation>('rename', 'copy'), isEnded: fc.boolean() }) },
    fc.record({ resumeAt: fc.nat() }),
    fc.constant({ settle: true }),
  );
  const actions = fc.array(action, { minLength: 8, maxLength: 20 });
  const property = fc.asyncProperty(actions, fc.constantFrom('app.log', 'app*'), async (steps, pattern) => {
    const { dir, path } = scene('');
    const source = followSource(join(dir, pattern), csvFormat({ n: 'int' }, {}), 24);
    let job = new Following(source);
    await job.reaches([]);
    const history = [...job.checkpoints];
    let count = 0;
    let unwritten = Buffer.from('n,note\n');
    const write = (sizeBytes: number): void => {
      while (unwritten.length < sizeBytes) unwritten = Buffer.concat([unwritten, Buffer.from(`${count++},"é\n"\r\n`)]);
      fs.appendFileSync(path, unwritten.subarray(0, sizeBytes));
      unwritten = unwritten.subarray(sizeBytes);
    };
    const firstRows = (length: number): { n: number }[] => Array.from({ length }, (_, n) => ({ n }));
    for (const step of steps) {
      if ('bytes' in step) {
        write(step.bytes);
      } else if ('how' in step) {
        write(Math.max(0, unwritten.length - (step.isEnded ? 0 : 2)));
        rotate(path, step.how);
        unwritten = Buffer.from('n,note\n');
      } else if ('resumeAt' in step) {
        await job.stop();
        expect([...job.rejects, ...job.errors]).toEqual([]);
        history.push(...job.checkpoints);
        job = new Following(source, history[step.resumeAt % history.length]);
      } else {
        await eventually(() => expect(job.records.length).toBeGreaterThanOrEqual(count - 1));
      }
    }
    write(unwritten.length);
    await job.reaches(firstRows(count));
    await job.stop();
    expect(job.rejects).toEqual([]);
  });
  await fc.assert(property, { seed: 7, numRuns: 60, endOnFailure: true });
});

test('a job that is killed, and resumed after a rotation, writes each record once', async () => {
  const dir = folderWith({
    'app.log': '1\n2\n',
    'job.ts': `import { files, job, jsonl } from 'millrace';
export default job(import.meta.url, (flow) => {
  flow.from('in', jsonl('app.log*', { follow: true })).to('out', files('out'));
});`,
  });
  const path = join(dir, 'app.log');
  const start = () => run(dir, 'job.ts', '--dir', 'state', '--checkpoint', '100ms', '--workers', '2');
  const written = (): number[] =>
    fs
      .readdirSync(join(dir, 'out'))
      .filter((name) => name.endsWith('.jsonl'))
      .flatMap((name) => rows<number>(fs.readFileSync(join(dir, 'out', name), 'utf8')))
      .sort();
  const first = start();
  await eventually(() => expect(written()).toEqual([1, 2]));
  rotate(path, 'copy');
  fs.appendFileSync(path, '3\n');
  await eventually(() => expect(written()).toEqual([1, 2, 3]));
  fs.appendFileSync(path, '4\n5');
  first.process.kill('SIGKILL');
  await first.ended;
  rotate(path, 'rename');
  fs.appendFileSync(path, '6\n');
  const second = start();
  await eventually(() => expect(written()).toContain(6));
  second.process.kill('SIGINT');
  expect((await second.ended).stderr).not.toContain('error');
  expect(written()).toEqual([1, 2, 3, 4, 5, 6]);
});
