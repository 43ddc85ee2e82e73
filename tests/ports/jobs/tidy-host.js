/** Ends a job with ports in each of several ways, and prints what each left behind. It never calls exit. */
import { readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { start } from 'millrace';
import echo from './echo.js';

const threads = new Set();
process.on('worker', (thread) => {
  threads.add(thread);
  thread.on('exit', () => threads.delete(thread));
});

const listeners = () => ['exit', 'SIGINT', 'SIGTERM'].flatMap((event) => process.listeners(event)).length;
const ownListeners = listeners();

async function drain({ ports }) {
  for await (const _ of ports.output);
}

const ENDINGS = {
  drained: [{}, (app) => Promise.all([drain(app), app.stop()])],
  'read after the stop': [{ dir: 'state' }, (app) => app.stop().then(() => drain(app))],
  disposed: [{}, (app) => app[Symbol.asyncDispose]()],
  failed: [{}, (app) => Promise.allSettled([app.ports.input.push({ key: 0, isBad: true }), drain(app), app.done])],
  'cut off': [{ dir: 'state' }, (app) => app.stop({ deadline: '0ms' }).catch(() => {})],
  'never read': [{}, (app) => app.stop()],
};

for (const [ending, [options, end]] of Object.entries(ENDINGS)) {
  const app = await start(echo, { workers: 1, checkpoint: false, restart: false, ...options });
  // Enough for the output to have a file open.
  const after = await app.ports.input.push(Array.from({ length: 5000 }, (_, id) => ({ key: id, id })));
  await app.ports.latest.scan({}, { after })[Symbol.asyncIterator]().next();
  await end(app);
  const left = {
    threads: threads.size,
    descriptors: readdirSync('/dev/fd').length,
    listeners: listeners() - ownListeners,
    folders: readdirSync(tmpdir()).filter((name) => name.startsWith('millrace-')).length,
  };
  console.log(JSON.stringify({ ending, left }));
}
