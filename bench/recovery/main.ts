import { parseArgs } from 'node:util';
import type { RunOptions } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { textOr } from '../flags.js';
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

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    'checkpoint-ms': textOr('1000'),
    checkpoints: textOr('9'),
    events: textOr('20000000'),
    steps: textOr('1'),
    'mailbox-memory': { type: 'string' },
    keys: textOr('1000000'),
    'state-mb': textOr('1024,10240'),
    memory: textOr('256MB'),
    kills: textOr('3'),
    seconds: textOr('5'),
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

const scratch = scratchFolder();
console.log(JSON.stringify({ benchmark: name, ...(await benchmark({ ...options, scratch })) }));
