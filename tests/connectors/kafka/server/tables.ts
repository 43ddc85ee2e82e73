/** `table.to` writes a topic that compaction turns into a copy of the job's table. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, ROOT } from '../../../harness/child.js';
import { Scene, settled } from '../../../harness/scene.js';
import { BIG, FIRST, LEFT, SECOND } from '../../copied-table.js';
import { CAMPAIGN_TIMEOUT, campaign } from '../../services/campaign.js';
import { latestOf } from '../../services/postgres-and-duckdb.js';
import { brokers, consume, newTopic } from './broker.js';
import salesCopies from './jobs/sales-copies.js';

async function lastOfEachKey(topic: string): Promise<Record<string, string | null>> {
  return Object.fromEntries((await consume(topic)).map(({ key, payload }) => [key, payload]));
}

test("a table's rows are keyed by its key, and its deletions and expiries are tombstones", async () => {
  const [rows, units] = [await newTopic(), await newTopic()];
  const scene = new Scene(salesCopies, { brokers, rows, units });
  scene.feed.push(FIRST).push(SECOND);
  const app = await scene.start({ workers: 2 });
  await settled(app, FIRST.length + SECOND.length);
  await app.stop();
  expect(await lastOfEachKey(rows)).toEqual({
    '{"shop":"a:b","till":1}': LEFT[0],
    '{"shop":"none","till":1}': LEFT[1],
    '{"shop":"deleted","till":1}': null,
    '{"shop":"expired","till":1}': null,
  });
  expect(await lastOfEachKey(units)).toEqual({ 'a:b': `${BIG}`, none: '1', deleted: null, expired: null });
});

test("kills and rescales leave a table's rows as the last message of each key", CAMPAIGN_TIMEOUT, async () => {
  const OUTPUT = await newTopic();
  const job = join(ROOT, 'tests/connectors/kafka/server/jobs/event-copy.ts');
  const latest = latestOf(await campaign({ cwd: folderWith(), job, env: { BROKERS: brokers, OUTPUT } }));
  const left = Object.entries(await lastOfEachKey(OUTPUT)).filter(([, value]) => value !== null);
  expect(Object.fromEntries(left)).toEqual(
    Object.fromEntries(latest.map((event) => [`{"key":${event.key}}`, JSON.stringify(event)])),
  );
});
