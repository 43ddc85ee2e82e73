/** The CPU that one worker takes to read JSON messages, and to write them exactly once. The brokers are kcat's mock. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { start } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { figure, printHead, printRow } from '../figures.js';
import { parsedOrExit, textOr, wholeNumber } from '../flags.js';
import kafkaJob, { type KafkaParams } from './job.js';
import { orderOf } from './orders.js';

const USAGE = 'usage: npm run -s bench -- kafka [--messages N]';
/** The mock gives a topic four partitions, and keeps 5 MB of each. */
const PARTITIONS = 4;
const MESSAGES_PER_TOPIC = 125_000;

const messages = parsedOrExit(USAGE, () =>
  wholeNumber('messages', parseArgs({ options: { messages: textOr('4000000') } }).values.messages),
);

const mock = spawn('kcat', ['-P', '-b', '127.0.0.1:1', '-X', 'test.mock.num.brokers=1', '-t', 'keepalive']);
process.once('exit', () => mock.kill('SIGKILL'));
const brokers = /replaced with (\S+)/.exec(String(await once(mock.stderr, 'data')))![1]!;
mock.stderr.resume();
const kcat = (args: string[], input = ''): string =>
  execFileSync('kcat', ['-b', brokers, ...args], { input }).toString();

function filledTopics(): string[] {
  return Array.from({ length: Math.ceil(messages / MESSAGES_PER_TOPIC) }, (_, n) => {
    const first = n * MESSAGES_PER_TOPIC;
    const orders = Array.from({ length: Math.min(MESSAGES_PER_TOPIC, messages - first) }, (_, i) => orderOf(first + i));
    kcat(['-P', '-t', `in-${n}`, '-K|'], orders.map((order) => `${order.shop}|${JSON.stringify(order)}\n`).join(''));
    return `in-${n}`;
  });
}

async function measure(name: string, params: Pick<KafkaParams, 'mode' | 'topics'>): Promise<void> {
  const [startedAt, cpu] = [performance.now(), process.cpuUsage()];
  await (await start(kafkaJob, { dir: scratchFolder(), workers: 1, params: { ...params, brokers, messages } })).done;
  const { user, system } = process.cpuUsage(cpu);
  printRow([name, figure((performance.now() - startedAt) / 1000), figure((user + system) / messages)]);
}

const topics = filledTopics();
printHead(['Job', 'Seconds', 'CPU seconds a million messages']);
await measure('Read', { mode: 'read', topics });
await measure('Read, and write exactly once', { mode: 'copy', topics });

const ends = kcat(['-Q', ...Array.from({ length: PARTITIONS }, (_, n) => ['-t', `out:${n}:-1`]).flat()]);
const written = [...ends.matchAll(/offset (\d+)/g)].reduce((sum, [, end]) => sum + Number(end), 0);
if (written !== messages) throw new Error(`The topic has ${written} messages, and not ${messages}.`);
mock.kill('SIGKILL');
