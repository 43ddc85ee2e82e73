/** Brokers that freeze, lag or refuse a token. */
import { expect, test, vi } from 'vitest';
import { watchOutages } from '../../../../src/base/async/outages.js';
import { messagesInBatch } from '../messages.js';
import { jobContext } from './broker.js';
import { Reading } from './reading.js';
import { ScriptedBroker } from './scripted-broker.js';
import { GUARANTEES, sinkOf } from './writing.js';

const outages = watchOutages();

/** With no time for retries, a request that ran into its timeout would fail the job. */
const impatient = (cluster: ScriptedBroker) => ({ brokers: cluster.address, topic: 't', retryFor: '0s' }) as const;

function failOver(cluster: ScriptedBroker): void {
  cluster.leader = 1;
  cluster.log.elect();
}

test('a source and both sinks report a frozen first broker, and go on once its roles have moved', async () => {
  const cluster = await ScriptedBroker.start(10, 3);
  cluster.log.append([0]);
  const reads = new Reading(impatient(cluster)).open('t/0');
  await reads.next();
  const writes = GUARANTEES.map(async (guarantee, n) => {
    const [sink, context] = [sinkOf({ brokers: cluster.address, topic: 't', guarantee }), jobContext()];
    const writer = await sink.open(context);
    return async () => {
      await writer.write([n + 1]);
      const prepared = await writer.prepare!(1);
      await sink.commitAll?.([prepared], { ...context, isLast: false });
    };
  });
  const opened = await Promise.all(writes);

  cluster.frozen.add(0);
  const [written, next] = [Promise.all(opened.map((write) => write())), reads.next()];
  const silent = `the broker 127.0.0.1:${cluster.ports[0]} does not answer`;
  await vi.waitFor(() => expect(outages()).toEqual([expect.stringContaining(silent)]), 20_000);
  failOver(cluster);
  await written;
  const values = (await next).value.records.map(({ value }: { value: number }) => value);
  while (values.length < 2)
    values.push(...(await reads.next()).value.records.map(({ value }: { value: number }) => value));
  expect(values.sort()).toEqual([1, 2]);
  expect(cluster.log.batches.flatMap(({ bytes }) => messagesInBatch(bytes))).toHaveLength(3);
  expect(outages()).toEqual([]);
});

test('a job starts though the first broker is frozen, with no outage', async () => {
  const cluster = await ScriptedBroker.start(10, 2);
  cluster.frozen.add(0);
  failOver(cluster);
  cluster.log.append([7]);
  expect(await new Reading(impatient(cluster)).values('t/0')).toEqual([7]);
  expect(outages()).toEqual([]);
  // The request to the first broker has not been waited out.
  expect(cluster.openTo(0)).toBe(1);
});

test('an offset that is refused as out of range is read, if the leader says that it has it', async () => {
  const broker = await ScriptedBroker.start();
  broker.log.append([1, 2]);
  broker.falseRefusals = 4;
  const reading = new Reading({ brokers: broker.address, topic: 't' });
  expect(await reading.records('t/0', { version: 1, offset: 1 })).toMatchObject([{ value: 2 }]);
});

test('an offset beyond the end is read, if the broker only lagged', async () => {
  const broker = await ScriptedBroker.start();
  broker.log.append([1]);
  // It catches up just after it has told where its log starts and ends.
  broker.onOffsetsTold = () => {
    if (broker.offsetsAsked === 2) broker.log.append([2, 3]);
  };
  const reading = new Reading({ brokers: broker.address, topic: 't' });
  expect(await reading.records('t/0', { version: 1, offset: 2 })).toMatchObject([{ value: 3 }]);
});

test('OAUTHBEARER sends its extensions, and a refusal ends the job without showing the token', async () => {
  const broker = await ScriptedBroker.start();
  broker.log.append([1]);
  const expected = 'n,,\x01auth=Bearer hunter2\x01logicalCluster=lkc-1\x01identityPoolId=pool-2\x01\x01';
  broker.signIn = (message) => (message === expected ? '' : '{"status":"invalid_token","token":"hunter2"}');
  const readWith = (extensions: Record<string, string>) =>
    new Reading({
      ...impatient(broker),
      sasl: { mechanism: 'OAUTHBEARER', token: async () => 'hunter2', extensions },
    }).values('t/0');
  expect(await readWith({ logicalCluster: 'lkc-1', identityPoolId: 'pool-2' })).toEqual([1]);
  const error = await readWith({}).catch((thrown) => thrown);
  expect(error.message).toMatch(/SASL_AUTHENTICATION_FAILED.*invalid_token.*Check `sasl`/);
  expect(error.message).not.toContain('hunter2');
  expect(error.cause).toBeUndefined();
});
