/** The process that the `restart` benchmark kills. */
import { type RunOptions, start } from 'millrace';
import { endWithDriver } from '../../tests/harness/job-process.js';
import { onReport } from './reports.js';
import restartJob from './restart-job.js';

// The job never ends, so it must not outlive the benchmark.
endWithDriver();
onReport((message) => process.send!(message));

const app = await start(restartJob, JSON.parse(process.argv[2]!) as RunOptions & { params: { keys: number } });
await app.done;
