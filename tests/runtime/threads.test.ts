import { expect, test } from 'vitest';
import { Child, folderWith, ROOT } from '../harness/child.js';

const THROWS_WHEN_TOLD = `
export default ({ flag }) => new Promise(() => setImmediate(() => {
  Atomics.store(flag, 0, 1);
  Atomics.wait(flag, 0, 1);
  throw new Error('too late to matter');
}));`;

const HOST = `
import { setTimeout } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
const { Threads } = await import(pathToFileURL(${JSON.stringify(`${ROOT}/build/runtime/threads.js`)}));
const live = new Set();
process.on('worker', (thread) => live.add(thread.once('exit', () => live.delete(thread))));
const flag = new Int32Array(new SharedArrayBuffer(4));
const threads = new Threads({ file: pathToFileURL('task.mjs').href, count: 1, died() {} });
threads.run({ flag }, []);
while (Atomics.load(flag, 0) === 0) await setTimeout(5);
Atomics.store(flag, 0, 2);
Atomics.notify(flag, 0);
// The thread throws while this one cannot hear of it.
Atomics.wait(flag, 0, 2, 500);
await threads.terminate();
const atOnce = live.size;
await setTimeout(200);
console.log(JSON.stringify([atOnce, live.size]));`;

test('a thread that throws as it is terminated is waited for, and not replaced', async () => {
  const folder = folderWith({ 'task.mjs': THROWS_WHEN_TOLD, 'host.mjs': HOST });
  expect(await new Child(folder, [process.execPath, 'host.mjs']).ended).toMatchObject({ stdout: '[0,0]\n', code: 0 });
});
