import { parseArgs } from 'node:util';
import type { RunOptions } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { textOr } from '../flags.js';
import { hotKey } from './hot-key.js';
import { hyperLogLog } from './hyperloglog.js';
import { METHODS } from './methods.js';
import { months } from './months.js';
import { MAX_USERS } from './traffic.js';

const ALL_METHODS = [...METHODS.keys()].join(',');
/** With fewer, one visitor that a Bloom filter misses is too large a share of a small site's. */
const MIN_USERS = 20_000;

const USAGE = `usage: npm run -s bench:visitors -- [NAME] ...
  months       [--users N] [--method ${ALL_METHODS}] [--memory SIZE] [--checkpoint-ms MS]
  hyperloglog  [--members N]
  hot-key      [--events N] [--runs N]
The default is months, which takes from ${MIN_USERS} to ${MAX_USERS} users.`;

function refuse(): never {
  console.error(USAGE);
  process.exit(2);
}

function whole(text: string, least = 1, most = 2 ** 31 - 1): number {
  const value = Number(text);
  return Number.isInteger(value) && value >= least && value <= most ? value : refuse();
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    users: textOr('20000000'),
    method: textOr(ALL_METHODS),
    memory: { type: 'string' },
    'checkpoint-ms': textOr('1000'),
    members: textOr('100000000'),
    events: textOr('10000000'),
    runs: textOr('3'),
  },
});
const [name = 'months'] = positionals;

const scratch = scratchFolder();

let faults: string[] = [];
if (name === 'months') {
  faults = await months({
    scratch,
    users: whole(values.users, MIN_USERS, MAX_USERS),
    methods: values.method.split(',').map((method) => (METHODS.has(method) ? method : refuse())),
    memory: values.memory as RunOptions['memory'],
    checkpoint: `${whole(values['checkpoint-ms'])}ms`,
  });
} else if (name === 'hyperloglog') {
  faults = hyperLogLog(whole(values.members, 10));
} else if (name === 'hot-key') {
  await hotKey({ scratch, events: whole(values.events), runs: whole(values.runs) });
} else {
  refuse();
}
for (const fault of faults) console.error(fault);
if (faults.length > 0) process.exitCode = 1;
