/**
 * Pushes and reads until it is killed or its standard input ends. It notes each push once it is acknowledged, and each
 * batch before acknowledging it. A push is five records, whose ids start with the run's number and the push's.
 */
import { appendFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { start } from 'millrace';
import echo from './echo.js';

const [run, workers] = process.argv.slice(2).map(Number);
const note = (entry) => appendFileSync(`notes-${run}`, `${JSON.stringify(entry)}\n`);

const app = await start(echo, { dir: 'state', workers, checkpoint: '10ms' });
// So that files of the log fill and are trimmed.
const pad = new Uint8Array(4000);
let pushes = 0;
let isEnding = false;

async function keepPushing() {
  while (!isEnding) {
    const push = `${run}-${pushes++}`;
    await app.ports.input.push([0, 1, 2, 3, 4].map((i) => ({ key: (pushes + i) % 7, id: `${push}-${i}`, pad })));
    note({ push });
    await setTimeout(2);
  }
}

const pushing = Promise.all([keepPushing(), keepPushing(), keepPushing()]);
process.stdin.resume().on('end', async () => {
  isEnding = true;
  await pushing;
  await app.stop();
});
for await (const batch of app.ports.output) {
  note({ batch });
  // A kill then often finds a batch noted and not acknowledged.
  await setTimeout(3);
}
