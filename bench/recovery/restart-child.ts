/** The process that the `restart` benchmark kills. */
import { type RunOptions, start } from 'millrace';
import { onReport } from './reports.js';
import restartJob from './restart-job.js';

// The job never ends, so it must not outlive the benchmark.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
onReport((message) => process.send!(message));

const app = await start(restartJob, JSON.parse(process.argv[2]!) as RunOptions & { params: { keys: number } });
await app.done;
