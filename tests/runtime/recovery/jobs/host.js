/** Starts an endless job, and ends in the way that it is told while that writes to LMDB. */
import { readdirSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { start } from 'millrace';
import doomed from '../../jobs-on-threads/jobs/doomed.js';

const ENDINGS = {
  'process.exit': () => process.exit(7),
  'an uncaught error': () =>
    setImmediate(() => {
      throw new Error('the host broke');
    }),
  'a stop that is cut off': (app) => app.stop({ deadline: '0ms' }).catch(({ message }) => console.error(message)),
  'a stop': (app) => void app.stop({ deadline: '1h' }),
};

const app = await start(doomed, {
  dir: 'state',
  workers: 2,
  memory: '1MB',
  checkpoint: '20ms',
  params: { fault: 'none' },
});
while (app.status().recordsOut < 20_000) await setTimeout(5);
console.log(`${readdirSync('state/millrace-evicted').length} stores`);
ENDINGS[process.argv[2]](app);
