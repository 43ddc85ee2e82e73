import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Child, folderWith, MAIN, ROOT } from '../../../harness/child.js';
import { blocksIn, faultsOf } from '../../../project/samples.js';
import { brokers, consume, newTopic, produce, range, unique } from './broker.js';
import { Reading } from './reading.js';

test('a job on two workers copies a topic, rejects a bad message, and leaves its offsets with a group', async () => {
  const [INPUT, OUTPUT] = [await newTopic(), await newTopic()];
  await newTopic({}, `${OUTPUT}-rejects`);
  const lines = (partition: number) =>
    range(1000 * partition, 1000 * partition + 1000).map((n) => `${n - (n % 100)}:${n}`);
  await Promise.all(
    range(0, 4).map((partition) =>
      produce(INPUT, partition, [...lines(partition), ...(partition ? [] : ['k:{'])], '-K:'),
    ),
  );
  const command = [
    process.execPath,
    MAIN,
    'run',
    join(ROOT, 'tests/connectors/kafka/server/jobs/copy.ts'),
    '--workers',
    '2',
  ];
  const { code, stderr } = await new Child(folderWith(), command, { BROKERS: brokers, INPUT, OUTPUT }).ended;
  expect(code, stderr).toBe(0);
  const written = (await consume(OUTPUT)).sort((a, b) => Number(a.key) - Number(b.key));
  expect(written.map(({ payload }) => Number(payload))).toEqual(range(0, 4000));
  expect(await consume(`${OUTPUT}-rejects`)).toMatchObject([{ payload: `"${INPUT}/0@1000"` }]);
  const splits = await new Reading({ topic: INPUT, from: { group: INPUT } }).splits();
  expect(splits.map((name) => name.split('@')[1])).toEqual(['1000', '1000', '1000', '1001']);
});

test('the samples of docs/kafka.md run', async () => {
  const suffix = `-${unique()}`;
  const named = (code: string) => code.replace(/(topic|Prefix|group): '([\w-]+)'/g, `$1: '$2${suffix}'`);
  const blocks = blocksIn('docs/kafka.md').map(({ file, code }) => ({ file, code: named(code) }));
  for (const name of ['orders', 'revenue']) await newTopic({}, `${name}${suffix}`);
  await produce(`orders${suffix}`, 0, ['{"shop":"a","amount":3}']);
  expect(await faultsOf(blocks, { KAFKA_BROKERS: brokers })).toEqual([]);
});
