import { expect, test } from 'vitest';
import { folderWith, rows, run } from '../harness/child.js';
import { COUNTER, PARAMS, WINDOWS } from './jobs.js';

test('after Ctrl-C, the same --dir resumes with the open window and repeats nothing', async () => {
  const folder = folderWith({ 'job.ts': WINDOWS });
  const args = ['job.ts', '--dir', 'state', '--checkpoint', 'off'];
  const input = 'shop,cents,at\na,1,2024-03-01T09:00:00Z\na,2,2024-03-01T09:01:10Z\n';
  const first = run(folder, ...args);
  first.process.stdin.write(input);
  await first.printed('stdout', 'cents');
  first.process.kill('SIGINT');
  const stopped = await first.ended;
  expect(stopped).toMatchObject({ code: 0, stdout: '{"shop":"a","cents":1}\n' });
  expect(stopped.stderr).toMatch(
    /Stopped after .*\n2 records in.*\nTo resume, run the same command again, with --dir state\.\n$/,
  );

  const second = run(folder, ...args);
  second.process.stdin.end(`${input}a,4,2024-03-01T09:01:20Z\n`);
  const resumed = await second.ended;
  expect(resumed).toMatchObject({ code: 0, stdout: '{"shop":"a","cents":6}\n' });
  expect(resumed.stderr).toContain('This run resumed from checkpoint 1 in state.');
});

test('SIGTERM stops a job without --dir, which says that it cannot resume', async () => {
  const child = run(folderWith({ 'job.ts': COUNTER }), 'job.ts', '--param', 'total=100', '--param', 'ends=false');
  await child.printed('stdout', '{"n":99}');
  child.process.kill('SIGTERM');
  const { code, stderr } = await child.ended;
  expect(stderr).toMatch(/Stopped after .*\n100 records in.*\nIts state was temporary/);
  expect(code).toBe(0);
});

test('a second Ctrl-C ends a job that cannot take its checkpoint', async () => {
  const stuck = PARAMS.replace('.to(', ".map(() => { console.log('stuck'); while (Date.now() > 0); return 0; }).to(");
  const child = run(folderWith({ 'job.ts': stuck }), 'job.ts');
  await child.printed('stdout', 'stuck');
  const presses = setInterval(() => child.process.kill('SIGINT'), 100);
  const { code, stderr } = await child.ended.finally(() => clearInterval(presses));
  expect(stderr).toBe('Stopping at a last checkpoint. Press Ctrl-C again to exit without it.\n');
  expect(code).toBe(130);
});

test('a folder refuses a second process, and is free again once the first is killed', async () => {
  const folder = folderWith({ 'job.ts': COUNTER });
  const args = ['job.ts', '--dir', 'state', '--param', 'total=100'];
  const first = run(folder, ...args, '--param', 'ends=false');
  await first.printed('stdout', '{"n":99}');

  const refused = await run(folder, ...args).ended;
  expect(refused).toMatchObject({ code: 1, stdout: '' });
  expect(refused.stderr).toMatch(/^error: Another job is running in the folder .*state\. Stop it first/);

  first.process.kill('SIGKILL');
  await first.ended;
  const after = await run(folder, ...args, '--json').ended;
  expect(rows(after.stderr)).toMatchObject([{ state: 'finished', dir: 'state' }]);
});
