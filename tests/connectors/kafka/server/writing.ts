import { type KafkaSinkOptions, kafkaSink } from '../../../../src/connectors/kafka/index.js';
import { brokers, jobContext, unique } from './broker.js';

export const GUARANTEES = ['exactly-once', 'at-least-once'] as const;

export function sinkOf<T>(options: Partial<KafkaSinkOptions<T, unknown>>) {
  const transactions = options.guarantee === 'at-least-once' ? {} : { transactionalIdPrefix: unique() };
  return kafkaSink({ brokers, ...transactions, ...options } as KafkaSinkOptions<T, unknown>);
}

/** Takes the records through a checkpoint of a new run. */
export async function writeAll<T>(
  options: Partial<KafkaSinkOptions<T, unknown>>,
  records: readonly T[],
): Promise<void> {
  const [sink, context] = [sinkOf(options), jobContext()];
  const writer = await sink.open(context);
  await writer.write(records);
  const prepared = structuredClone(await writer.prepare!(1));
  await sink.commitAll?.([prepared], { ...context, isLast: true });
  await writer.close?.();
}
