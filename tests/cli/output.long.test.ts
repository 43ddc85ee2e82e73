import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Child, folderWith, lines, MAIN, rows, run } from '../harness/child.js';
import { COUNTER, ECHO, PARAMS, WINDOWS } from './jobs.js';

const WITH_REJECTS = `shop,cents,at
a,1,2024-03-01T09:00:00Z
a,2,2024-03-01T09:05:00Z
a,4,2024-03-01T09:00:30Z
a,8,2024-03-01T09:00:40Z
a,16,2999-01-01T00:00:00Z
`;

test('JSON Lines on standard input become results, and standard error holds the summary alone', async () => {
  const child = run(folderWith({ 'job.ts': ECHO }), 'job.ts', '--checkpoint', 'off', '--memory', '64MB');
  child.process.stdin.end('{"a":1}\n{"a":2}\n');
  const { code, stdout, stderr } = await child.ended;
  expect({ code, stdout }).toEqual({ code: 0, stdout: '{"a":1}\n{"a":2}\n' });
  expect(stderr).toMatch(
    /^Finished in .+s \([\d,]+ records\/s, 1 checkpoint\)\.\n2 records in, 2 out, 0 rejected\.\n$/,
  );
});

test('rejects are summed by step and reason, with what to do', async () => {
  const child = run(folderWith({ 'job.ts': WINDOWS }), 'job.ts');
  child.process.stdin.end(WITH_REJECTS);
  const { code, stdout, stderr } = await child.ended;
  expect(rows<{ cents: number }>(stdout).map(({ cents }) => cents)).toEqual([1, 2]);
  expect(stderr).toContain('5 records in, 2 out, 3 rejected');
  expect(stderr).toMatch(/per-minute: 2 rejected \(late\).*`disorder`/);
  expect(stderr).toMatch(/in: 1 rejected \(future\).*`maxFuture`/);
  expect(code).toBe(0);
});

test('with --json, standard error is one line of JSON', async () => {
  const child = run(folderWith({ 'job.ts': WINDOWS }), 'job.ts', '--json');
  child.process.stdin.end(WITH_REJECTS);
  expect(rows((await child.ended).stderr)).toEqual([
    {
      state: 'finished',
      recordsIn: 5,
      recordsOut: 2,
      rejects: [
        { step: 'in', reason: 'future', count: 1 },
        { step: 'per-minute', reason: 'late', count: 2 },
      ],
      seconds: expect.any(Number),
      recordsPerSecond: expect.any(Number),
      checkpoints: expect.any(Number),
      failedCheckpoints: 0,
      restarts: 0,
      storage: null,
      resumedFrom: null,
      dir: null,
      warnings: [expect.stringContaining('2 records were late')],
      error: null,
    },
  ]);
});

test('a settled warning shows while the job runs, one that counts shows at the end, and each shows once', async () => {
  const child = run(folderWith({ 'job.ts': WINDOWS }), 'job.ts', '--param', 'unit=time:ms', '--checkpoint', '50ms');
  child.process.stdin.write('shop,cents,at\na,1,1700000000\n');
  await child.printed('stderr', 'looks like seconds');
  child.process.stdin.write('a,1,1800000000\na,1,1700000001\n');
  // That the first count is not shown meanwhile is tested in warnings.test.ts.
  await child.printed('stdout', 'cents');
  child.process.stdin.end('a,1,1700000002\n');
  expect(lines((await child.ended).stderr).filter((line) => line.startsWith('warning:'))).toEqual([
    expect.stringContaining('looks like seconds'),
    expect.stringContaining('2 records were late'),
  ]);
});

test('a reader that starts late still gets every line', async () => {
  // More than the pipe holds, yet so little that the job ends with the rest still in this process.
  const job = `${PARAMS.replace('[params]', "['x'.repeat(1_000_000)]")}
    process.on('SIGUSR2', () => console.error('still running'));`;
  const child = run(folderWith({ 'job.ts': job }), 'job.ts', '--log', 'info');
  child.process.stdout.pause();
  await child.printed('stderr', 'The job has finished.');
  // The answer shows that the process has outlived its job, while nothing was read.
  child.process.kill('SIGUSR2');
  await child.printed('stderr', 'still running');
  child.process.stdout.resume();
  const { code, stdout } = await child.ended;
  expect({ code, length: stdout.length }).toEqual({ code: 0, length: 1_000_003 });
});

test('`| head` ends an endless job quietly, and leaves no temporary state', async () => {
  const temporary = folderWith();
  const pipeline = 'set -o pipefail; "$0" "$1" run job.ts --param total=1e15 | head -n 2';
  const command = ['bash', '-c', pipeline, process.execPath, MAIN];
  const ended = await new Child(folderWith({ 'job.ts': COUNTER }), command, { TMPDIR: temporary }).ended;
  expect(ended).toEqual({ code: 0, stdout: '{"n":0}\n{"n":1}\n', stderr: '' });
  expect(readdirSync(temporary).filter((name) => name.startsWith('millrace'))).toEqual([]);
});

test("a timer in the job's module does not keep the process alive", async () => {
  const folder = folderWith({ 'job.ts': `${PARAMS}\nsetInterval(() => {}, 1000);` });
  expect(await run(folder, 'job.ts').ended).toMatchObject({ code: 0, stdout: '{}\n' });
});

test('a job that waits for a host is run with a warning that it has none', async () => {
  const job = `import { job } from 'millrace';
    export default job(import.meta.url, (flow) => ({ clicks: flow.input('clicks') }));`;
  const child = run(folderWith({ 'job.ts': job }), 'job.ts');
  await child.printed('stderr', "Nothing here pushes to the port 'clicks'");
  child.process.kill('SIGINT');
  expect((await child.ended).code).toBe(0);
});
