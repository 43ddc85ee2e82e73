/** The process that the soak kills: it runs the job, and reports how that stands. */
import { join } from 'node:path';
import { start } from 'millrace';
import { endWithDriver } from '../../harness/job-process.js';
import job from './job.js';
import { SETTLING_RESTARTS, type Site, STATE_DIR } from './site.js';

const REPORT_MS = 250;
/** The live state grows with the rate, so `memory` does too, and holds only a part of it. */
const RATE_PER_MB = 2000;

// The input never ends unless the soak says so, so the job must not outlive it.
endWithDriver();

const params = JSON.parse(process.argv[2]!) as Site;
const memory = `${Math.ceil(params.rate / RATE_PER_MB)}MB` as const;
const restart = { limit: SETTLING_RESTARTS + 1 };
const app = await start(job, { dir: join(params.root, STATE_DIR), workers: 2, memory, restart, params });
setInterval(() => process.send!(app.status()), REPORT_MS);
await app.done;
process.send!(app.status(), () => process.exit(0));
