/** What the source does when a log is truncated, replaced or damaged, or moves on while the job is down. */
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import type { SplitState } from '../../../../src/contracts/connector.js';
import { Child, folderWith, MAIN, ROOT } from '../../../harness/child.js';
import { type KafkaRead, type Options, Reading } from './reading.js';
import { Log, ScriptedBroker, TIME } from './scripted-broker.js';

const SOON = { timeout: 60_000 };

/** Offsets 0 to 3 of `t/0` hold 0 to 3, in two batches. */
async function filled(metadataVersion: 9 | 10 = 10): Promise<ScriptedBroker> {
  const broker = await ScriptedBroker.start(metadataVersion);
  broker.log.append([0, 1]);
  broker.log.append([2, 3]);
  return broker;
}

function readingOf({ address }: ScriptedBroker, options: Partial<Options> = {}): Reading {
  return new Reading({ brokers: address, topic: 't', ...options });
}

const valuesOf = (records: KafkaRead['records']): unknown[] => records.map(({ value }) => value);

/** Reads `t/0` to its present end. Each call of the result gives the values of the next read that has any. */
const WAYS = {
  'while it runs': async (broker: ScriptedBroker, options: Partial<Options> = {}) => {
    const reads = readingOf(broker, options).open('t/0');
    while ((await reads.next()).value.pending > 0);
    return async (): Promise<unknown[]> => {
      for (;;) {
        const { records } = (await reads.next()).value as KafkaRead;
        if (records.length > 0) return valuesOf(records);
      }
    };
  },
  'on resume': async (broker: ScriptedBroker, options: Partial<Options> = {}) => {
    let { position } = (await readingOf(broker, options).reads('t/0')).at(-1)!;
    return async (): Promise<unknown[]> => {
      const reads = await readingOf(broker, options).reads('t/0', structuredClone(position));
      position = reads.at(-1)!.position;
      return reads.flatMap(({ records }) => valuesOf(records));
    };
  },
};

describe.each(Object.entries(WAYS))('%s', (_, readToEnd) => {
  test.each([9, 10] as const)(
    'a log that was truncated and has grown again stops it (Metadata %i)',
    async (version) => {
      const broker = await filled(version);
      const next = await readToEnd(broker);
      broker.log.elect(2);
      broker.log.append([12, 13, 14]);
      const error = await next().catch((thrown) => thrown);
      expect(error.message).toMatch(/^Partition 0 of t was truncated at offset 2.*offsets 2 to 3.*new id.*\{ time \}/);
      expect(error.cause).toBeUndefined();
    },
  );

  test('a truncation is found where only the batches have leader epochs', async () => {
    const broker = Object.assign(await filled(), { staleEpochs: Array(1000).fill(-1) });
    const next = await readToEnd(broker);
    broker.log.elect();
    broker.log.append([4]);
    expect(await next()).toEqual([4]);
    broker.log.elect(2);
    broker.log.append([12, 13, 14, 15]);
    await expect(next()).rejects.toThrow('has another message at offset 4');
  });

  test('a truncation is found after more elections, and though the last message was written again', async () => {
    const broker = await filled();
    const next = await readToEnd(broker);
    broker.log.elect(2);
    broker.log.append([12, 3]);
    broker.log.elect();
    broker.log.append([4]);
    await expect(next()).rejects.toThrow('truncated at offset 2');
  });

  test('ordinary elections go unnoticed, even with no time for retries', async () => {
    const broker = await filled();
    const next = await readToEnd(broker, { retryFor: '0s' });
    for (const value of [4, 5]) {
      broker.log.elect();
      broker.log.elect();
      broker.log.append([value]);
      expect(await next()).toEqual([value]);
    }
  });

  test('the loss of messages that it had not reached is no reason to stop', async () => {
    const broker = await filled();
    const next = await readToEnd(broker);
    broker.log.append([4, 5]);
    broker.log.elect(4);
    broker.log.append([14]);
    expect(await next()).toEqual([14]);
  });

  test.each([
    ['retention', 4],
    ['compaction', 0],
  ])('it goes on when %s has removed the last message that it read', async (_, start) => {
    const broker = await filled();
    const next = await readToEnd(broker);
    broker.log.elect();
    Object.assign(broker.log, { start, batches: [] });
    broker.log.append([4]);
    expect(await next()).toEqual([4]);
  });

  test('a broker that has not heard of the last election is outlasted', async () => {
    const broker = await filled();
    broker.log.elect();
    broker.log.append([4]);
    const next = await readToEnd(broker);
    broker.log.elect();
    broker.log.append([5]);
    broker.staleEpochs = [0, 1, 0];
    expect(await next()).toEqual([5]);
  });

  test('a log that was restored from a backup stops it, though its epochs look the same', async () => {
    const broker = await filled();
    const next = await readToEnd(broker);
    broker.log.truncate(2);
    broker.log.append([12, 13, 14]);
    broker.hangUp();
    await expect(next()).rejects.toThrow(/^Partition 0 of t has another message at offset 3.*new id/);
  });

  test('a topic that was made again stops it, where topics have no ids', async () => {
    const broker = await filled(9);
    const next = await readToEnd(broker);
    broker.recreate().append([10, 11, 12, 13, 14]);
    broker.hangUp();
    await expect(next()).rejects.toThrow('has another message at offset 3');
  });

  test('a topic that was made again stops it, though it holds the same messages', async () => {
    const broker = await filled();
    const next = await readToEnd(broker);
    broker.recreate().append([0, 1, 2, 3, 4]);
    // What the job knows of the topic is then two seconds old.
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 2000);
    await expect(next().finally(() => clock.mockRestore())).rejects.toThrow('it was made again');
  });

  test('another cluster behind the same name stops it, where topics have no ids', async () => {
    const broker = await filled(9);
    const next = await readToEnd(broker);
    broker.clusterId = 'second';
    broker.log.append([4]);
    broker.hangUp();
    await expect(next()).rejects.toThrow(/offset 4 of partition 0 of t in the cluster first.*cluster second/);
  });
});

describe('a position', () => {
  test('in an epoch that the log has never had stops the job', async () => {
    const broker = await filled();
    broker.log.elect();
    broker.log.append([4]);
    const next = await WAYS['on resume'](broker);
    Object.assign(broker.log, { epochs: [[0, 0]], batches: [], start: 5, end: 5 });
    broker.log.append([15]);
    await expect(next()).rejects.toThrow(/^Partition 0 of t does not know leader epoch 1.*offset 5/);
  });

  test('inside a batch is checked too', async () => {
    const broker = await ScriptedBroker.start();
    broker.log.append(Array(600).fill(1));
    const [{ position }] = (await readingOf(broker).reads('t/0')) as [KafkaRead];
    broker.log.elect(0);
    broker.log.append(Array(600).fill(2));
    await expect(readingOf(broker).reads('t/0', position)).rejects.toThrow('offsets 0 to 127');
  });

  test("is checked though another partition's batch fills the broker's answer", async () => {
    const broker = Object.assign(await filled(), { hasLargeBatches: true });
    const other = new Log();
    broker.topics.t!.push(other);
    other.append([0]);
    const stored = (await readingOf(broker, { from: 'latest' }).reconcile([])).toReversed();
    other.truncate(0);
    other.append([10, 11]);
    const reading = readingOf(broker);
    const resumed = stored.map(({ name, position }) => reading.reads(name, position));
    await expect(Promise.all(resumed)).rejects.toThrow('Partition 1 of t has another message at offset 0');
  });

  const topicId = '5f0c1f0e-3c52-4d0b-9a53-7e1b2f6c8d41';
  test.each([
    { version: 1, offset: 2, topicId },
    { version: 2, offset: 2, topicId, clusterId: 'first', epoch: 0, lastCrc: 902064764 },
  ])('of version $version resumes, and is checked from then on', async (stored) => {
    const broker = Object.assign(await filled(), { topicId });
    broker.log.elect();
    expect(valuesOf(await readingOf(broker).records('t/0', stored))).toEqual([2, 3]);
    broker.log.elect(2);
    const [{ position }] = (await readingOf(broker).reads('t/0', stored)) as [KafkaRead];
    broker.log.elect(0);
    broker.log.append([10, 11, 12]);
    await expect(readingOf(broker).reads('t/0', position)).rejects.toThrow('truncated at offset 0');
    broker.recreate();
    await expect(readingOf(broker).reads('t/0', stored)).rejects.toThrow('it was made again');
  });

  test('that a group holds is checked by the epoch that was committed with it', async () => {
    const broker = await filled();
    const reading = readingOf(broker, { group: 'g' });
    await reading.source.committed!('t/0', (await reading.reads('t/0')).at(-1)!.position);
    await vi.waitFor(() => expect(broker.committed.get('t/0')).toEqual([4n, 0]), SOON);
    broker.log.elect(2);
    broker.log.append([12, 13, 14]);
    await expect(readingOf(broker, { from: { group: 'g' } }).reconcile([])).rejects.toThrow('truncated at offset 2');
  });

  test('short of an end that the log has lost stops a job that would wait for ever', async () => {
    const broker = await filled();
    broker.log.elect(2);
    await expect(readingOf(broker, { follow: false }).reads('t/0@..4')).rejects.toThrow(
      /^Partition 0 of t ends at offset 2.*reached offset 4/,
    );
  });
});

describe('a damaged batch', () => {
  const flip = (bytes: Buffer, at: number): Buffer => bytes.fill(bytes.at(at)! ^ 8, at, at + 1);

  test('stops the job by name, after the batches before it', async () => {
    const broker = await filled();
    const bytes = broker.log.append(['{"cents":1000}']);
    flip(bytes, bytes.indexOf('1000'));
    const reads = readingOf(broker).open('t/0');
    expect(valuesOf((await reads.next()).value.records)).toEqual([0, 1, 2, 3]);
    const error = await reads.next().catch((thrown) => thrown);
    expect(error.message).toMatch(/^Cannot read partition 0 of t at offset 4.*CRC-32C.*fetched 5 times.*replica/);
    expect(error.cause).toBeUndefined();
  });

  /** The second of three batches is damaged in the first two answers that hold it. */
  test.each<[string, (log: Log) => Buffer, (bytes: Buffer) => unknown]>([
    ['a value', (log) => log.append([1000]), (bytes) => flip(bytes, bytes.indexOf('1000'))],
    ['a timestamp', (log) => log.append([1000]), (bytes) => flip(bytes, 30)],
    ['compressed bytes', (log) => log.append([1000], { compression: 'gzip' }), (bytes) => flip(bytes, 75)],
    ['the flag of a control batch', (log) => log.appendCommitMarker(), (bytes) => bytes.writeInt16BE(0, 21)],
    ['a flag that makes it a control batch', (log) => log.append([1000]), (bytes) => bytes.writeInt16BE(32, 21)],
    ['a length that is too short', (log) => log.append([1000]), (bytes) => bytes.writeInt32BE(-12, 8)],
    ['a length that is too long', (log) => log.append([1000]), (bytes) => flip(bytes, 9)],
    ['its first offset', (log) => log.append([1000]), (bytes) => flip(bytes, 7)],
    ['its format', (log) => log.append([1000]), (bytes) => flip(bytes, 16)],
  ])('is fetched again: %s', async (_, add, damage) => {
    const broker = await ScriptedBroker.start();
    broker.log.append([0]);
    const middle = add(broker.log);
    broker.log.append([2]);
    const whole = await readingOf(broker, { follow: false }).records('t/0@..3');
    let left = 2;
    broker.tamper = (records) => {
      if (left-- > 0) damage(records.subarray(records.indexOf(middle)));
      return records;
    };
    expect(await readingOf(broker, { follow: false, retryFor: '0s' }).records('t/0@..3')).toEqual(whole);
    expect(left).toBeLessThan(0);
  });

  test('is not what a batch that the answer cuts short is', async () => {
    const broker = await ScriptedBroker.start();
    const [{ length }] = [0, 1, 2, 3, 4, 5, 6, 7].map((value) => broker.log.append([value])) as [Buffer];
    let extra = 0;
    broker.tamper = (records) => records.subarray(0, length + 9 * extra++);
    expect(await readingOf(broker).values('t/0')).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
    expect(extra).toBe(8);
  });

  test('holds up neither other partitions, nor a job that ends before it or starts after it', async () => {
    const broker = await filled();
    flip(broker.log.append([4]), 30);
    broker.log.append([5]);
    broker.topics.t!.push(new Log());
    broker.topics.t![1]!.append([6]);
    expect(await readingOf(broker, { follow: false }).values('t/0@..4', 't/1@..1')).toEqual([0, 1, 2, 3, 6]);
    expect(await readingOf(broker).values('t/0@5')).toEqual([5]);
  });
});

describe('a start that depends on the moment', () => {
  /** What a job reads that starts from these splits. */
  async function readFrom(broker: ScriptedBroker, options: Partial<Options>, stored: readonly SplitState<unknown>[]) {
    const reading = readingOf(broker, options);
    const splits = await reading.reconcile(stored);
    const records = await Promise.all(splits.map(({ name, position }) => reading.records(name, position)));
    return valuesOf(records.flat());
  }

  test.each<[Partial<Options>, number[]]>([
    [{ from: 'latest' }, [4]],
    [{ from: { time: TIME + 1 } }, [4]],
    [{ from: { group: 'g' } }, [2, 3, 4]],
    [{ follow: false }, [0, 1, 2, 3]],
  ])('is fixed before anything is read: %j', async (options, values) => {
    const broker = await filled();
    broker.committed.set('t/0', [2n, 0]);
    const stored = await readingOf(broker, options).reconcile([]);
    broker.log.append([4]);
    broker.committed.set('t/0', [5n, 0]);
    expect(await readFrom(broker, options, stored)).toEqual(values);
  });

  test('is fixed for a topic that is added later, and a partition that is added is read whole', async () => {
    const broker = await filled();
    const first = await readingOf(broker, { from: 'latest' }).reconcile([]);
    const [added, other] = [new Log(), new Log()];
    broker.topics.t!.push(added);
    broker.topics.u = [other];
    added.append([10]);
    other.append([20]);
    const options = { brokers: broker.address, topic: ['t', 'u'], from: 'latest' } as const;
    const second = await readingOf(broker, options).reconcile(first);
    other.append([21]);
    expect(await readFrom(broker, options, second)).toEqual([21]);
    const reading = new Reading(options, ['t/0@4', 'u/0@1']);
    expect(second.map(({ name }) => name)).toEqual(['t/0@4', 'u/0@1']);
    expect(await reading.values(...(await reading.splits(1)))).toEqual([10]);
  });

  test('is fixed for the partitions that a checkpoint had not named yet', async () => {
    const broker = await filled();
    broker.topics.t!.push(new Log());
    const stored = [{ name: 't/1@0', position: undefined, isDone: false }];
    const splits = await readingOf(broker, { from: 'latest' }).reconcile(stored);
    expect(splits.map(({ name }) => name)).toEqual(['t/1@0', 't/0@4']);
  });

  test('with `follow: false` can be followed later, from where it ended, but not the other way round', async () => {
    const broker = await filled();
    const bounded = readingOf(broker, { follow: false });
    const [{ name }] = (await bounded.reconcile([])) as [SplitState<unknown>];
    broker.log.append([4]);
    const stored = [{ name, position: (await bounded.reads(name)).at(-1)!.position, isDone: true }];
    const followed = await readingOf(broker).reconcile(stored);
    expect(followed).toMatchObject([{ name: 't/0', isDone: false }]);
    expect(await readFrom(broker, {}, followed)).toEqual([4]);
    await expect(bounded.reconcile(followed)).rejects.toThrow('`follow` has changed');
  });

  test('is checked against the log like any other position', async () => {
    const broker = await filled();
    const stored = await readingOf(broker, { from: 'latest' }).reconcile([]);
    broker.log.elect(2);
    broker.log.append([12, 13, 14]);
    await expect(readFrom(broker, { from: 'latest' }, stored)).rejects.toThrow('truncated at offset 2');
  });

  test('is the only start that needs the cluster', async () => {
    const broker = await filled();
    const stored = await readingOf(broker, { from: 'latest' }).reconcile([]);
    delete broker.topics.t;
    expect(await readingOf(broker, { retryFor: '0s' }).reconcile([])).toEqual([]);
    expect(await readingOf(broker, { retryFor: '0s', from: 'latest' }).reconcile(stored)).toEqual(stored);
  });

  test("survives a kill before the job's first checkpoint", async () => {
    const broker = await filled();
    const cwd = folderWith();
    const job = join(ROOT, 'tests/connectors/kafka/server/jobs/print.ts');
    const command = [process.execPath, MAIN, 'run', job, '--workers', '1', '--dir', 'state', '--checkpoint', '1h'];
    const printedBy = async (child: Child): Promise<string> => {
      await vi.waitFor(() => {
        broker.log.append([broker.log.end]);
        expect(child.stdout, child.stderr).toContain('\n');
      }, SOON);
      child.process.kill('SIGKILL');
      return (await child.ended).stdout.split('\n')[0]!;
    };
    const first = await printedBy(new Child(cwd, command, { BROKERS: broker.address }));
    expect(await printedBy(new Child(cwd, command, { BROKERS: broker.address }))).toBe(first);
  });
});

describe('a finished job with `follow: false` that is run again', () => {
  async function run(broker: ScriptedBroker, stored: readonly SplitState<unknown>[], isFinished = stored.length > 0) {
    const reading = readingOf(broker, { follow: false });
    const values: unknown[] = [];
    const splits: SplitState<unknown>[] = [];
    for (const { name, position, isDone } of await reading.reconcile(stored, isFinished)) {
      const reads = isDone ? [] : await reading.reads(name, position);
      values.push(...reads.flatMap(({ records }) => valuesOf(records)));
      splits.push({ name, position: reads.at(-1)?.position ?? position, isDone: true });
    }
    return { values, splits };
  }

  test('reads what is new, in new partitions too, and only once', async () => {
    const broker = await filled();
    const first = await run(broker, []);
    broker.log.append([4]);
    broker.topics.t!.push(new Log());
    broker.topics.t![1]!.append([10]);
    expect((await run(broker, first.splits, false)).values).toEqual([]);
    const second = await run(broker, first.splits);
    expect(second.values).toEqual([4, 10]);
    expect(await run(broker, second.splits)).toEqual({ values: [], splits: second.splits });
  });

  test.each([
    [[10], 'ends at offset 1'],
    [[10, 11, 12, 13], 'it was made again'],
    [[10, 11, 12, 13, 14], 'it was made again'],
  ])('stops if the topic was made again with %j', async (values, problem) => {
    const broker = await filled();
    const { splits } = await run(broker, []);
    broker.recreate().append(values);
    await expect(run(broker, splits)).rejects.toThrow(problem);
  });
});
