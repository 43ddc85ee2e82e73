/** Scripts that read and write topics. */
import { expect, test } from 'vitest';
import { folderWith, rows } from '../../../harness/child.js';
import { samplesOf, sql } from '../../../sql/script/command.js';
import { brokers, consume, newTopic, produce } from './broker.js';

const BATCH = "SET 'execution.runtime-mode' = 'batch';";

test("the manual's script keeps a topic of upserts, which another script reads as a table", async () => {
  const env = { BROKERS: brokers, ORDERS: await newTopic(), TOTALS: await newTopic() };
  const script = samplesOf()['kafka.sql']!;
  const folder = folderWith({ 'job.sql': script });
  const latest = async () => Object.fromEntries((await consume(env.TOTALS)).map(({ key, payload }) => [key, payload]));
  await produce(env.ORDERS, 0, ['{"shop":"a","cents":5}', '{"shop":"b","cents":7}']);
  const job = sql(folder, ['job.sql'], env);
  await expect.poll(latest, { timeout: 60_000 }).toHaveProperty('b', '{"shop":"b","cents":7}');
  await produce(env.ORDERS, 1, ['{"shop":"a","cents":1}', '{"shop":"b","cents":-7}']);
  await expect.poll(latest, { timeout: 60_000 }).toEqual({ a: '{"shop":"a","cents":6}', b: null });
  expect((await job.kill('SIGINT')).code).toBe(0);

  const query = BATCH + script.replace(/INSERT.*/, 'SELECT * FROM totals');
  expect(rows((await sql(folder, [query], env).succeeded()).stdout)).toEqual([{ shop: 'a', cents: 6 }]);
});

test('a script writes keys and times exactly once, and reads them back as event time', async () => {
  const script = `${BATCH}
    CREATE TABLE t (id BIGINT, note STRING, sent TIMESTAMP(3) METADATA FROM 'timestamp', WATERMARK FOR sent AS sent)
    WITH ('connector' = 'kafka', 'topic' = '${await newTopic()}', 'properties.bootstrap.servers' = '${brokers}',
      'key.format' = 'json', 'key.fields' = 'id', 'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY',
      'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = 'script');
    INSERT INTO t VALUES (9007199254740993, 'x', TIMESTAMP '2024-01-31 10:00:30');
    SELECT window_start, CAST(max(id) AS STRING) AS id, max(note) AS note
    FROM TUMBLE(TABLE t, DESCRIPTOR(sent), INTERVAL '1' MINUTE) GROUP BY window_start, window_end`;
  expect(rows((await sql(folderWith(), [script]).succeeded()).stdout)).toEqual([
    { window_start: '2024-01-31 10:00:00', id: '9007199254740993', note: 'x' },
  ]);
});

test('a message that does not fit stops a script at its offset, unless it is to be ignored', async () => {
  const topic = await newTopic();
  await produce(topic, 2, ['{"n":1}', '{"n":"many"}', 'no JSON']);
  const script = (hint: string) => `CREATE TABLE t (n INT, o BIGINT METADATA FROM 'offset')
    WITH ('connector' = 'kafka', 'topic' = '${topic}', 'properties.bootstrap.servers' = '${brokers}',
      'format' = 'json', 'scan.bounded.mode' = 'latest-offset');
    SELECT * FROM t ${hint}`;
  const { code, stderr } = await sql(folderWith(), [script('')]).ended;
  expect(code).toBe(1);
  expect(stderr).toContain("The column 'n' holds 'many', which is no INT");
  expect(stderr).toContain(`${topic}/2@1`);
  const ignoring = await sql(folderWith(), [script("/*+ OPTIONS('json.ignore-parse-errors' = 'true') */")]).succeeded();
  expect(rows(ignoring.stdout)).toEqual([
    { n: 1, o: 0 },
    { n: null, o: 1 },
  ]);
});

test('Kerberos is refused by name', async () => {
  const script = `CREATE TABLE t (n INT)
    WITH ('connector' = 'kafka', 'topic' = 't', 'properties.bootstrap.servers' = '${brokers}', 'format' = 'json',
      'properties.security.protocol' = 'SASL_PLAINTEXT', 'properties.sasl.mechanism' = 'GSSAPI');
    SELECT * FROM t`;
  const { code, stderr } = await sql(folderWith(), [script]).ended;
  expect([code, stderr]).toEqual([1, expect.stringContaining('Kerberos is not supported')]);
});
