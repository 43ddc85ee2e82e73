/** The process that runs both jobs. Prints their costs as JSON. */
import { start } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { type Cost, stopwatch } from '../stopwatch.js';
import kafkaJob, { type KafkaParams } from './job.js';
import type { KafkaCosts } from './trial.js';

const [brokers, messages] = [process.argv[2]!, Number(process.argv[3])];

async function measure(mode: KafkaParams['mode']): Promise<Cost> {
  const cost = stopwatch();
  await (await start(kafkaJob, { dir: scratchFolder(), workers: 1, params: { mode, brokers, messages } })).done;
  return cost();
}

console.log(JSON.stringify({ read: await measure('read'), copy: await measure('copy') } satisfies KafkaCosts));
