/** Runs one benchmark of checkpoints or recovery, and prints its result as one line of JSON. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { RunOptions } from 'millrace';
import { backpressure } from './backpressure.js';
import { incremental } from './incremental.js';
import { restart } from './restart.js';

const USAGE = `usage: npm run -s bench:recovery -- NAME [--checkpoint-ms MS] ...
  backpressure [--events N] [--steps N] [--checkpoints N] [--mailbox-memory SIZE]
  incremental  [--keys N] [--checkpoints N]
  restart      [--state-mb MB,MB] [--memory SIZE] [--kills N] [--seconds S]`;

function refuse(): never {
  console.error(USAGE);
  process.exit(2);
}

function positive(text: string): number {
  return Number(text) > 0 && Number.isFinite(Number(text)) ? Number(text) : refuse();
}

function whole(text: string): number {
  return Number.isInteger(positive(text)) ? Number(text) : refuse();
}

const text = (fallback: string) => ({ type: 'string', default: fallback }) as const;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    'checkpoint-ms': text('1000'),
    checkpoints: text('9'),
    events: text('20000000'),
    steps: text('1'),
    'mailbox-memory': { type: 'string' },
    keys: text('1000000'),
    'state-mb': text('1024,10240'),
    memory: text('256MB'),
    kills: text('3'),
    seconds: text('5'),
  },
});
const options = {
  checkpointMs: whole(values['checkpoint-ms']),
  checkpoints: whole(values.checkpoints),
  events: whole(values.events),
  steps: whole(values.steps),
  mailboxMemory: values['mailbox-memory'] as RunOptions['mailboxMemory'],
  keys: whole(values.keys),
  sizesMb: values['state-mb'].split(',').map(positive),
  memory: values.memory as RunOptions['memory'],
  kills: whole(values.kills),
  seconds: positive(values.seconds),
};
const [name] = positionals;
const benchmark = [backpressure, incremental, restart].find((each) => each.name === name) ?? refuse();

const scratch = mkdtempSync(join(tmpdir(), 'millrace-bench-'));
// A failed check leaves its job running until the process exits, and the job may still be adding files.
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
process.on('SIGINT', () => process.exit(130));
console.log(JSON.stringify({ benchmark: name, ...(await benchmark({ ...options, scratch })) }));
