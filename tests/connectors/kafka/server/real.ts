/** What the mock cannot show: it does not fence, hide transactions, look up times or refuse anything. */
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect, promisify } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { Cluster } from '../../../../src/connectors/kafka/cluster.js';
import { whenNotBusy } from '../../../../src/connectors/kafka/fault.js';
import { settingsOf } from '../../../../src/connectors/kafka/settings.js';
import { outletOf } from '../../../../src/connectors/kafka/sink/outlet.js';
import { Child, folderWith, ROOT } from '../../../harness/child.js';
import { CAMPAIGN_TIMEOUT, campaign, KILLS } from '../../services/campaign.js';
import type { Event } from '../../services/jobs/events.js';
import { asAdmin, brokers, consume, jobContext, newTopic, notRun, produce, range, unique } from './broker.js';
import { Reading } from './reading.js';
import { GUARANTEES, sinkOf, writeAll } from './writing.js';

const UNCOMMITTED = ['-X', 'isolation.level=read_uncommitted'];
const SOON = { timeout: 30_000, interval: 100 };

/** Begins a transaction with one message in partition 0, after aborting any that the id has open. */
async function begin(topic: string, id: string, value: number): Promise<{ commit(): Promise<void> }> {
  const { signal } = jobContext();
  const outlet = outletOf(new Cluster(settingsOf({ brokers }), signal), topic, 'none');
  const producer = await vi.waitFor(() => outlet.newProducer(id, 60_000), SOON);
  await whenNotBusy(signal, () => outlet.addPartitions(producer, [0]));
  const messages = [{ key: null, value: Buffer.from(`${value}`), headers: [], time: Date.now() }];
  await outlet.produce(producer, [{ partition: 0, sequence: 0, messages }]);
  return { commit: () => outlet.commit(producer) };
}

export function realBrokerTests(): void {
  describe('on a real broker', () => {
    sourceTests();
    sinkTests();
    securityTests();
    campaignTest();
  });
}

function sourceTests(): void {
  test('the source hides aborted and open transactions', async () => {
    const [topic, id] = [await newTopic(), unique()];
    await begin(topic, id, -1);
    await produce(topic, 0, [1]);
    await (await begin(topic, id, 2)).commit();
    await begin(topic, id, -2);
    const open = await begin(topic, id, 3);
    await produce(topic, 0, [4]);
    expect(await consume(topic, ...UNCOMMITTED)).toHaveLength(6);
    const reading = new Reading({ topic });
    expect(await reading.values(`${topic}/0`)).toEqual([1, 2]);
    expect((await reading.records(`${topic}/0`, { version: 1, offset: 1 })).map(({ value }) => value)).toEqual([1, 2]);
    const latest = await new Reading({ topic, from: 'latest' }).splits();
    await open.commit();
    await vi.waitFor(async () => expect(await reading.values(...latest)).toEqual([3, 4]), SOON);
  });

  test('the source starts at a time, or at the end of a partition that is older', async () => {
    const [topic, now] = [await newTopic(), Date.now()];
    await writeAll(
      { topic, guarantee: 'at-least-once', key: (n) => (n < 2 ? 'a' : 'c'), time: (n) => now - 10 + n },
      range(0, 6),
    );
    const reading = new Reading({ topic, from: { time: now - 6 } });
    expect(await reading.values(...(await reading.splits()))).toEqual([4, 5]);
  });

  test("the source gives the broker's time where the topic keeps that", async () => {
    const [topic, before] = [await newTopic({ 'message.timestamp.type': 'LogAppendTime' }), Date.now()];
    await writeAll({ topic, guarantee: 'at-least-once', key: () => 'a', time: (n) => n }, [5, 6]);
    const records = await new Reading({ topic }).records(`${topic}/0`);
    expect(records.map(({ time }) => time > before - 3_600_000)).toEqual([true, true]);
  });

  test("a partition that is added is read from its start, even with 'latest'", async () => {
    const topic = await newTopic();
    const reading = new Reading({ topic, from: 'latest', discoverEvery: '50ms' });
    await reading.splits();
    await asAdmin((admin) => admin.createPartitions({ topics: [{ name: topic, count: 5, assignments: null }] }));
    await vi.waitFor(() => produce(topic, 4, [1]), SOON);
    expect(await reading.values(...(await reading.splits(1)))).toEqual([1]);
  });

  test('a group that a consumer uses is refused', async () => {
    const [topic, group] = [await newTopic(), unique()];
    await new Child(ROOT, ['kcat', '-b', brokers, '-G', group, topic]).printed('stderr', 'assigned');
    const reading = new Reading({ topic, group });
    const { position } = (await reading.reads(`${topic}/0`)).at(-1)!;
    const commit = async () => reading.source.committed!(`${topic}/0`, position);
    await vi.waitFor(() => expect(commit()).rejects.toThrow('The group has members'), SOON);
  });

  test('a topic that is missing is not made, and one that was made again is not resumed', async () => {
    const topic = await newTopic();
    await produce(topic, 0, [1]);
    const { position } = (await new Reading({ topic }).reads(`${topic}/0`)).at(-1)!;
    await asAdmin((admin) => admin.deleteTopics({ topics: [topic] }));
    await vi.waitFor(() => expect(new Reading({ topic }).splits()).rejects.toThrow('Create the topic'), SOON);
    await produce(await newTopic({}, topic), 0, [2, 3]);
    await expect(new Reading({ topic }).reads(`${topic}/0`, position)).rejects.toThrow('it was made again');
  });
}

function sinkTests(): void {
  test('a restart aborts what was open, commits once, and fences the job before it', async () => {
    const options = { topic: await newTopic(), transactionalIdPrefix: unique() };
    const attempt = () => [sinkOf<number>(options), { ...jobContext(), isLast: false }] as const;
    const [old, oldContext] = attempt();
    const writer = await old.open(oldContext);
    writer.write([1, 2]);
    const prepared = [await writer.prepare!(1)];
    await begin(options.topic, `${options.transactionalIdPrefix}-step`, -1);
    for (const [sink, context] of [attempt(), attempt()]) await sink.commitAll!(prepared, context);
    await expect(old.commitAll!(prepared, oldContext)).rejects.toThrow('Another producer has taken over');
    expect((await consume(options.topic)).map(({ payload }) => payload)).toEqual(['1', '2']);

    await asAdmin((admin) => admin.deleteGroups({ groups: [`${options.transactionalIdPrefix}-step-run1`] }));
    const [sink, context] = attempt();
    await expect(sink.commitAll!(prepared, context)).rejects.toThrow('has no marker');
  });

  test.each(GUARANTEES)('the %s sink says what a topic refuses', async (guarantee) => {
    const topic = await newTopic({ 'max.message.bytes': '500', 'cleanup.policy': 'compact' });
    await expect(writeAll({ topic, guarantee, key: () => 'big' }, ['x'.repeat(600)])).rejects.toThrow(
      "has the key 'big'",
    );
    await expect(writeAll({ topic, guarantee }, [1])).rejects.toThrow('compacted topic');
  });
}

function securityTests(): void {
  const { MILLRACE_KAFKA_SECURE_BROKER: secure, MILLRACE_KAFKA_CA: caFile } = process.env;
  const { MILLRACE_KAFKA_USER: username = '', MILLRACE_KAFKA_PASSWORD: password = '' } = process.env;
  if (!secure) {
    notRun('TLS and SASL', 'MILLRACE_KAFKA_SECURE_BROKER');
    return;
  }
  const tls = caFile ? { ca: readFileSync(caFile) } : true;

  test.each(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const)('TLS and %s', async (mechanism) => {
    const connection = { brokers: secure, tls, sasl: { mechanism, username, password }, topic: await newTopic() };
    await writeAll(connection, [1]);
    const reading = new Reading(connection);
    const splits = await reading.splits();
    await vi.waitFor(async () => expect(await reading.values(...splits)).toEqual([1]), SOON);

    const refusal = (changes: object) => new Reading({ ...connection, ...changes }).splits().catch((error) => error);
    const wrong = await refusal({ sasl: { mechanism, username, password: 'hunter2' } });
    expect(wrong.message).toContain('Check `sasl`');
    expect(inspect(wrong, { depth: null })).not.toContain('hunter2');
    expect((await refusal({ tls: false, retryFor: '0s' })).message).toContain('`tls`');
    if (caFile) expect((await refusal({ tls: true })).message).toContain('Check `tls`');
  });
}

function campaignTest(): void {
  const restart = process.env.MILLRACE_KAFKA_RESTART;
  if (!restart) notRun('a restart of the broker under a job', 'MILLRACE_KAFKA_RESTART');

  test(`${KILLS} kills with rescales leave each event once in two topics, in order`, CAMPAIGN_TIMEOUT, async () => {
    const [FIRST, SECOND] = [await newTopic(), await newTopic()];
    const expected = await campaign({
      cwd: folderWith(),
      job: join(ROOT, 'tests/connectors/kafka/server/jobs/relay.ts'),
      env: { BROKERS: brokers, FIRST, SECOND },
      ...(restart && { restartServer: async () => void (await promisify(execFile)(restart)) }),
    });
    const byKey = (events: Event[]) => events.toSorted((a, b) => a.key - b.key);
    const eventsIn = async (topic: string) => (await consume(topic)).map(({ payload }): Event => JSON.parse(payload!));
    expect(byKey(await eventsIn(FIRST))).toEqual(byKey(expected));

    // The copy is of all that stands before the offsets at which the source ended.
    const ends = await new Reading({ topic: FIRST, from: { group: FIRST } }).splits();
    const endOf = (partition: number) => Number(ends[ends.length - 1 - partition]!.split('@')[1]);
    const read = (await consume(FIRST)).filter(({ partition, offset }) => offset < endOf(partition));
    expect(read.length).toBeGreaterThan(expected.length / 2);
    expect(byKey(await eventsIn(SECOND))).toEqual(byKey(read.map(({ payload }) => JSON.parse(payload!))));

    const all = await Promise.all([FIRST, SECOND].map((topic) => consume(topic, ...UNCOMMITTED)));
    const aborted = all.flat().length - expected.length - read.length;
    process.stderr.write(`${expected.length} events, ${read.length} copies, ${aborted} aborted messages\n`);
  });
}
