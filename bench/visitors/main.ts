import { parseArgs } from 'node:util';
import type { RunOptions } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { oneOf, parsedOrExit, textOr, wholeNumber } from '../flags.js';
import { hotKey } from './hot-key.js';
import { hyperLogLog } from './hyperloglog.js';
import { METHODS } from './methods.js';
import { months } from './months.js';
import { MAX_USERS, MIN_USERS } from './traffic.js';

const ALL_METHODS = [...METHODS.keys()].join(',');
/** The generators count in 32 bits. */
const MAX_COUNT = 2 ** 31 - 1;

const USAGE = `usage: npm run -s bench -- visitors [NAME] ...
  months       [--users N] [--method ${ALL_METHODS}] [--memory SIZE] [--checkpoint-ms MS]
  hyperloglog  [--members N]
  hot-key      [--events N] [--runs N]
The default is months, which takes from ${MIN_USERS} to ${MAX_USERS} users.`;

const { name, members, events, runs, ...monthsOptions } = parsedOrExit(USAGE, () => {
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
  return {
    name: oneOf(['months', 'hyperloglog', 'hot-key'], positionals[0] ?? 'months'),
    users: wholeNumber('users', values.users, MIN_USERS, MAX_USERS),
    methods: values.method.split(',').map((method) => oneOf([...METHODS.keys()], method)),
    memory: values.memory as RunOptions['memory'],
    checkpoint: `${wholeNumber('checkpoint-ms', values['checkpoint-ms'], 1, MAX_COUNT)}ms` as const,
    members: wholeNumber('members', values.members, 10, MAX_COUNT),
    events: wholeNumber('events', values.events, 1, MAX_COUNT),
    runs: wholeNumber('runs', values.runs),
  };
});

const scratch = scratchFolder();

let faults: string[] = [];
if (name === 'months') faults = await months({ scratch, ...monthsOptions });
else if (name === 'hyperloglog') faults = hyperLogLog(members);
else await hotKey({ scratch, events, runs });
for (const fault of faults) console.error(fault);
if (faults.length > 0) process.exitCode = 1;
