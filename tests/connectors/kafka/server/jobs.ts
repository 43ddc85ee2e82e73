import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Child, folderWith, MAIN, ROOT } from '../../../harness/child.js';
import { brokers, consume, newTopic, produce, range } from './broker.js';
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
