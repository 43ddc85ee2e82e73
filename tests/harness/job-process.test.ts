import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from './child.js';
import { JobProcess, type ProcessOptions, ROOT, scriptCommand } from './job-process.js';

const FOR_EVER = 'setInterval(() => {}, 1000);';

function started(command: readonly string[], options?: ProcessOptions): JobProcess {
  const job = new JobProcess(command, options);
  onTestFinished(() => void job.kill());
  return job;
}

const node = (program: string, options?: ProcessOptions): JobProcess =>
  started([process.execPath, '-e', program], options);

test('a crash kills its own process and no other', async () => {
  const [job, other] = [node(FOR_EVER), node('process.stdin.pipe(process.stdout)')];
  await job.crash();
  expect(job.ending).toBe('SIGKILL');
  other.process.stdin.end('alive');
  expect(await other.succeeded()).toEqual({ code: 0, stdout: 'alive', stderr: '' });
});

test('a process that ends by itself fails a wait, a crash and a demand for success, with what it printed', async () => {
  const job = node('console.error("broken"); process.exitCode = 3;');
  await expect(job.until(() => false)).rejects.toThrow('ended by itself, with 3.\nbroken');
  await expect(job.crash()).rejects.toThrow('ended by itself, with 3.\nbroken');
  await expect(job.succeeded('The import')).rejects.toThrow('The import ended with 3.\nbroken');
});

test('a wait sees the last message and output of a process that has ended', async () => {
  const messages: unknown[] = [];
  const job = node('console.log(process.env.WORD); process.send(7);', {
    env: { WORD: 'last' },
    onMessage: (message) => messages.push(message),
  });
  await job.ended;
  await job.printed('stdout', 'last');
  expect(messages).toEqual([7]);
});

test('a process that hangs fails a wait, and is killed at its time limit', async () => {
  const job = node(FOR_EVER);
  await expect(job.until(() => false, { timeoutMs: 1 })).rejects.toThrow('in vain');
  expect((await job.endedWithin(1)).code).toBeNull();
});

test('a program that does not exist is an error', async () => {
  await expect(new JobProcess([`${folderWith()}/absent`]).ended).rejects.toThrow('ENOENT');
});

test('a process does not outlive its driver', async () => {
  // The job holds a connection open for as long as it lives.
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const job = `require('node:net').connect(${(server.address() as AddressInfo).port}, '127.0.0.1')`;
  const folder = folderWith({
    'driver.ts': `import { JobProcess } from ${JSON.stringify(`${ROOT}tests/harness/job-process.ts`)};
      new JobProcess([process.execPath, '-e', process.argv[2]]);
      process.stdin.on('end', () => process.exit(0)).resume();`,
  });
  const driver = started(scriptCommand(pathToFileURL(`${folder}/driver.ts`), job));
  const [socket] = await once(server, 'connection');
  onTestFinished(() => void socket.destroy());
  driver.process.stdin.end();
  await Promise.all([driver.succeeded(), once(socket.resume(), 'close')]);
});
