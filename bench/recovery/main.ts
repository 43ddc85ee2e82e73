import { parseArgs } from 'node:util';
import type { RunOptions } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { oneOf, parsedOrExit, positiveNumber, textOr, wholeNumber } from '../flags.js';
import { backpressure } from './backpressure.js';
import { incremental } from './incremental.js';
import { restart } from './restart.js';

const USAGE = `usage: npm run -s bench -- recovery NAME [--checkpoint-ms MS] ...
  backpressure [--events N] [--steps N] [--checkpoints N] [--mailbox-memory SIZE]
  incremental  [--keys N] [--checkpoints N]
  restart      [--state-mb MB,MB] [--memory SIZE] [--kills N] [--seconds S]`;

const BENCHMARKS = { backpressure, incremental, restart };

const { name, ...options } = parsedOrExit(USAGE, () => {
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
  return {
    name: oneOf(['backpressure', 'incremental', 'restart'], positionals.join(' ')),
    checkpointMs: wholeNumber('checkpoint-ms', values['checkpoint-ms']),
    checkpoints: wholeNumber('checkpoints', values.checkpoints),
    events: wholeNumber('events', values.events),
    steps: wholeNumber('steps', values.steps),
    mailboxMemory: values['mailbox-memory'] as RunOptions['mailboxMemory'],
    keys: wholeNumber('keys', values.keys),
    sizesMb: values['state-mb'].split(',').map((size) => positiveNumber('state-mb', size)),
    memory: values.memory as RunOptions['memory'],
    kills: wholeNumber('kills', values.kills),
    seconds: positiveNumber('seconds', values.seconds),
  };
});

const scratch = scratchFolder();
console.log(JSON.stringify({ benchmark: name, ...(await BENCHMARKS[name]({ ...options, scratch })) }));
