/** `millrace savepoint` on a job that is not running. */
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { start } from 'millrace';
import { expect, test } from 'vitest';
import { Child, folderWith, MAIN, rows, run } from '../harness/child.js';
import clickJob from '../runtime/standby/clicks-job.js';

const savepoint = (folder: string, ...args: string[]) =>
  new Child(folder, [process.execPath, MAIN, 'savepoint', ...args]).ended;
const refusal = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });

/** With `rollEvery`, output stays uncommitted in every checkpoint until the job is stopped. */
const JOB = `
import { csv, files, job, sum } from 'millrace';
export default job(import.meta.url, (flow) => {
  const totals = flow.from('in', csv('in.csv', { k: 'string', n: 'int' }, { follow: true })).keyBy('k').aggregate('totals', { n: sum('n') });
  totals.changes().map(({ after: { n } }) => (console.log('saw', n), { n })).to('out', files('out', { rollEvery: '1h' }));
});
`;

test("a killed job's savepoint is refused, and a stopped job's resumes elsewhere with no loss or repeat", async () => {
  const folder = folderWith({ 'job.ts': JOB, 'in.csv': 'k,n\na,1\n' });
  const killed = run(folder, 'job.ts', '--dir', 'state', '--checkpoint', '20ms', '--log', 'debug');
  await killed.printed('stdout', 'saw 1');
  const logged = killed.stderr.split('debug:').length;
  await killed.until(() => killed.stderr.split('debug:').length > logged + 1);
  await killed.crash();
  expect(await savepoint(folder, 'state', 'saved')).toMatchObject(refusal('output that may not have been committed'));
  expect(existsSync(join(folder, 'saved'))).toBe(false);

  const leg = async (line: string, total: number, ...flags: string[]) => {
    appendFileSync(join(folder, 'in.csv'), line);
    const child = run(folder, 'job.ts', ...flags);
    await child.printed('stdout', `saw ${total}`);
    expect(await child.kill('SIGTERM')).toMatchObject({ code: 0 });
  };
  await leg('a,10\n', 11, '--dir', 'state');
  expect(await savepoint(folder, 'state', 'saved', '--json')).toMatchObject({
    code: 0,
    stdout: `${JSON.stringify({ savepoint: join(folder, 'saved') })}\n`,
  });
  expect(await savepoint(folder, 'state', 'saved')).toMatchObject(refusal('is not empty'));
  expect(await savepoint(folder, 'saved', 'again')).toMatchObject(refusal('is a savepoint already'));
  rmSync(join(folder, 'state'), { recursive: true });
  await leg('a,100\n', 111, '--dir', 'moved', '--from', 'saved', '--workers', '2');

  const out = readdirSync(join(folder, 'out')).map((name) => readFileSync(join(folder, 'out', name), 'utf8'));
  expect(rows<{ n: number }>(out.join('')).sort((a, b) => a.n - b.n)).toEqual([{ n: 1 }, { n: 11 }, { n: 111 }]);
});

test("a stopped job's savepoint has its unread output, and needs the job's folder and its lock", async () => {
  const folder = folderWith();
  const [dir, storage] = [join(folder, 'state'), join(folder, 'storage')];
  const first = await start(clickJob, { dir, checkpoint: { storage, every: false }, workers: 1, params: {} });
  await first.ports.clicks.push([{ page: '/' }, { page: '/' }]);
  // As from another container, where the job's socket cannot be reached.
  rmSync(join(dir, 'millrace-running'));
  expect(await savepoint(folder, 'state', 'saved')).toMatchObject(refusal('holds its folder, and does not answer'));
  await first.stop();
  expect(await savepoint(folder, 'storage', 'saved')).toMatchObject(refusal('Give its folder'));
  expect(await savepoint(folder, 'state', 'saved')).toMatchObject({ code: 0 });

  const from = join(folder, 'saved');
  await using moved = await start(clickJob, { dir: join(folder, 'moved'), from, workers: 1, params: {} });
  expect(await moved.ports.totals.get({ page: '/' })).toEqual({ page: '/', clicks: 2 });
  await moved.stop();
  const echoed = [];
  for await (const { records } of moved.ports.echo) echoed.push(...records);
  expect(echoed).toEqual([{ page: '/' }, { page: '/' }]);
});
