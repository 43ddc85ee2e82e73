import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { JobProcess, scriptCommand } from '../../tests/harness/job-process.js';
import type { Cost } from '../stopwatch.js';
import type { KafkaParams } from './job.js';

export type KafkaCosts = Record<KafkaParams['mode'], Cost>;

/** Runs `child.ts` of the benchmarks in the folder `bench`, with a broker of its own. It throws if a result is wrong. */
export async function kafkaTrial(messages: number, bench: URL = new URL('..', import.meta.url)): Promise<KafkaCosts> {
  const pathOf = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
  const broker = fork(pathOf('../run.js'), [pathOf('broker.ts'), `${messages}`], { execArgv: [] });
  const [brokers] = (await once(broker, 'message')) as [string];
  try {
    const command = scriptCommand(new URL('kafka/child.ts', bench), brokers, `${messages}`);
    const { stdout } = await new JobProcess(command, { echo: ['stderr'] }).succeeded();
    broker.send('count');
    const [written] = await once(broker, 'message');
    if (written !== messages) throw new Error(`The topic has ${written} messages, and not ${messages}.`);
    return JSON.parse(stdout);
  } finally {
    broker.disconnect();
  }
}
