/** Runs one workload, and prints its result as one line of JSON. */
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type Job, type RunOptions, start } from 'millrace';
import { redisStore } from 'millrace/redis';
import { expectedOf, writeViews } from './expected.js';
import { type Params, readTotals } from './harness.js';
import { watchAnonymousMemory } from './memory/anonymous.js';
import bigState from './workloads/big-state.js';
import intervalJoin from './workloads/interval-join.js';
import jsonl from './workloads/jsonl.js';
import keyedCount from './workloads/keyed-count.js';
import monthlyUv from './workloads/monthly-uv.js';
import session from './workloads/session.js';
import sliding from './workloads/sliding.js';
import tumbling from './workloads/tumbling.js';

const WORKLOADS = new Map<string, { job: Job<void, Params>; events: number }>([
  ['keyed-count', { job: keyedCount, events: 20_000_000 }],
  ['tumbling', { job: tumbling, events: 30_000_000 }],
  ['sliding', { job: sliding, events: 16_000_000 }],
  ['session', { job: session, events: 4_000_000 }],
  ['monthly-uv', { job: monthlyUv, events: 24_000_000 }],
  ['interval-join', { job: intervalJoin, events: 6_000_000 }],
  ['jsonl', { job: jsonl, events: 12_000_000 }],
  ['big-state', { job: bigState, events: 20_000_000 }],
]);

const text = { type: 'string' } as const;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    events: text,
    parallelism: text,
    'checkpoint-ms': text,
    memory: text,
    'state-store': text,
    input: text,
    uncombined: { type: 'boolean' },
    unaligned: { type: 'boolean' },
  },
});
const [name = ''] = positionals;
const workload = WORKLOADS.get(name);
const events = Number(values.events ?? workload?.events);
const parallelism = Number(values.parallelism ?? availableParallelism());
const checkpointMs = Number(values['checkpoint-ms'] ?? 1000);
const store = values['state-store'] ?? 'lmdb';
const isInputMisplaced = values.input !== undefined && (name !== 'jsonl' || values.events !== undefined);
if (workload === undefined || !Number.isInteger(events) || events < 1 || events >= 2 ** 31 || isInputMisplaced) {
  console.error(
    `usage: npm run -s bench -- ${[...WORKLOADS.keys()].join('|')} [--events N] [--parallelism P] ` +
      '[--checkpoint-ms MS] [--memory SIZE] [--state-store lmdb|memory|REDIS_URL] [--input FILE] [--uncombined] [--unaligned]\n' +
      '--input is for jsonl, in place of --events.',
  );
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), 'millrace-bench-'));
try {
  const out = join(scratch, 'out');
  mkdirSync(out);
  const input = resolve(process.env.INIT_CWD ?? '.', values.input ?? join(scratch, 'views.jsonl'));
  if (name === 'jsonl' && values.input === undefined) writeViews(input, events);

  const peakAnonymousMb = watchAnonymousMemory();
  const app = await start(workload.job, {
    dir: join(scratch, 'state'),
    workers: parallelism,
    checkpoint:
      checkpointMs === 0 ? false : { every: `${checkpointMs}ms`, ...(values.unaligned && { alignment: 'unaligned' }) },
    memory: values.memory as RunOptions['memory'],
    stateStore: store === 'lmdb' || store === 'memory' ? store : redisStore({ url: store, prefix: 'millrace-bench' }),
    params: { events, parallelism, input, out, isUncombined: values.uncombined === true },
  });
  await app.done;
  const endedAt = Date.now();
  const { results, checksum, startedAt } = readTotals(out);
  const { recordsIn, checkpoints } = app.status();
  const seconds = (endedAt - startedAt) / 1000;
  const result = {
    engine: 'millrace',
    workload: name,
    events: recordsIn,
    parallelism,
    backend: store.replace(/:.*/, ''),
    checkpointMs,
    seconds,
    eventsPerSecond: Math.round(recordsIn / seconds),
    results,
    checksum,
    checkpoints,
    peakRssMb: Math.round(process.resourceUsage().maxRSS / 1024),
    peakAnonymousMb: peakAnonymousMb(),
    wallSeconds: Number(process.uptime().toFixed(3)),
  };

  const expected = await expectedOf(name, name === 'jsonl' ? input : events);
  if (expected.results !== results || expected.checksum !== checksum) {
    console.error(`The result is wrong: a plain loop gives ${JSON.stringify(expected)}.`);
    process.exitCode = 1;
  }
  console.log(JSON.stringify(result));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
