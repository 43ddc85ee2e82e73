/** The CPU that one worker takes to read JSON messages, and to copy them exactly once. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { start } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { figure, printHead, printRow } from '../figures.js';
import { parsedOrExit, textOr, wholeNumber } from '../flags.js';
import kafkaJob, { type KafkaParams } from './job.js';

const USAGE = 'usage: npm run -s bench -- kafka [--millions N]';

const millions = parsedOrExit(USAGE, () =>
  wholeNumber('millions', parseArgs({ options: { millions: textOr('5') } }).values.millions),
);
const messages = millions * 1e6;

const pathOf = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
const broker = fork(pathOf('../run.js'), [pathOf('broker.ts'), `${messages}`], { execArgv: [] });
const [brokers] = (await once(broker, 'message')) as [string];

async function measure(name: string, mode: KafkaParams['mode']): Promise<void> {
  const [startedAt, cpu] = [performance.now(), process.cpuUsage()];
  await (await start(kafkaJob, { dir: scratchFolder(), workers: 1, params: { mode, brokers, messages } })).done;
  const { user, system } = process.cpuUsage(cpu);
  printRow([name, figure((performance.now() - startedAt) / 1000), figure((user + system) / messages)]);
}

printHead(['Job', 'Seconds', 'CPU seconds a million messages']);
await measure('Read', 'read');
await measure('Read, and write exactly once', 'copy');

broker.send('count');
const [written] = await once(broker, 'message');
broker.disconnect();
if (written !== messages) throw new Error(`The topic has ${written} messages, and not ${messages}.`);
