/** What needs no client and no broker. The rest is in tests/connectors/kafka/server. */
import { inspect } from 'node:util';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { MillraceError } from '../../../src/base/errors.js';
import { checkNode } from '../../../src/connectors/kafka/client.js';
import { Fault } from '../../../src/connectors/kafka/fault.js';
import { kafkaSink, kafkaSource } from '../../../src/connectors/kafka/index.js';
import { settingsOf } from '../../../src/connectors/kafka/settings.js';
import { atLeastOnce } from '../../../src/connectors/kafka/sink/at-least-once.js';
import { exactlyOnce } from '../../../src/connectors/kafka/sink/exactly-once.js';
import { MessageMaker } from '../../../src/connectors/kafka/sink/message.js';
import type { Transactions } from '../../../src/connectors/kafka/sink/publisher.js';
import type { Target } from '../../../src/connectors/kafka/sink/target.js';
import { decodeKeyText } from '../../../src/connectors/kafka/source/decoders.js';
import { Fetcher } from '../../../src/connectors/kafka/source/fetcher.js';
import { committedOf, recordAdder, takesOf } from '../../../src/connectors/kafka/source/messages.js';
import { LogWriter, type PreparedLog } from '../../../src/connectors/kafka/stored/log.js';
import type { SinkWriter } from '../../../src/contracts/connector.js';
import { context } from '../drive.js';
import { batchBytesOf, batchOf, decoded, messagesInBatch, recordsOf } from './messages.js';
import { Double } from './server/double.js';

const base = { brokers: '127.0.0.1:9092', topic: 't' };
const exact = { ...base, transactionalIdPrefix: 'p' };
const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, n) => from + n);

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

describe('options', () => {
  test.each([
    [{ topics: ['t'] }, "has no option 'topics'"],
    [{ topic: [] }, '`topic` is []'],
    [{ topic: 'a/b' }, "`topic` is 'a/b'"],
    [{ brokers: undefined }, 'as host:port'],
    [{ brokers: 'a:70000' }, 'as host:port'],
    [{ from: 'newest' }, "`from` is 'newest'"],
    [{ from: { time: '2024' } }, '`from.time`'],
    [{ from: { time: 1, group: 'g' } }, '`from` is'],
    [{ follow: 'no' }, "`follow` is 'no'"],
    [{ group: '' }, '`group`'],
    [{ discoverEvery: '0s' }, 'above 0'],
    [{ decode: 'json' }, '`decode`'],
    [{ largeIntegers: true }, '`largeIntegers` is true'],
    [{ largeIntegers: 'bigint', decode: String }, '`largeIntegers` is for the default decoder'],
    [{ tls: { ca: 'ca.pem' } }, 'not its path'],
    [{ sasl: { mechanism: 'plain', username: 'u', password: 'p' } }, '`sasl.mechanism`'],
    [{ sasl: { mechanism: 'PLAIN', username: 'u' } }, '`sasl.password`'],
    [{ sasl: { mechanism: 'GSSAPI', keytab: 'k' } }, 'Kerberos (GSSAPI) is not supported'],
    [{ sasl: { mechanism: 'OAUTHBEARER', token: 't', extensions: { auth: 'x' } } }, "has the name 'auth'"],
    [{ sasl: { mechanism: 'OAUTHBEARER', token: 't', extensions: { a: 'x\x01b=y' } } }, '`sasl.extensions.a`'],
    [{ keyFormat: 'binary' }, "`keyFormat` is 'binary'"],
    [{ keyFormat: 'bytes', decodeKey: String }, '`keyFormat` cannot go with `decodeKey`'],
    [{ keyFormat: 'registry' }, 'needs `registry`'],
    [{ readerSchema: 'int' }, '`readerSchema` needs `registry`'],
    [{ registry: { url: 'registry:8081' } }, '`registry.url` must be a URL'],
    [{ registry: { url: 'http://u:p@127.0.0.1' } }, 'A user goes in `username`'],
    [{ registry: { url: 'http://127.0.0.1', username: 'u' } }, 'needs both'],
    [{ registry: { url: 'http://127.0.0.1', tls: {} } }, 'no effect on an http URL'],
    [{ registry: { url: 'http://127.0.0.1', headers: { a: 'x\r\nb: y' } } }, "The header 'a'"],
    [{ registry: { url: 'http://127.0.0.1' }, readerSchema: 'order.avsc' }, "uses the type 'order.avsc'"],
    [{ registry: { url: 'http://127.0.0.1' }, decode: String }, '`registry` is for the default decoder'],
  ])('a source refuses %j', (options, message) => {
    expect(() => kafkaSource({ ...base, ...options } as never)).toThrow(message);
  });

  test.each([
    [{}, 'needs a `transactionalIdPrefix`'],
    [{ guarantee: 'once' }, '`guarantee`'],
    [{ ...exact, guarantee: 'at-least-once' }, "no option 'transactionalIdPrefix'"],
    [{ ...exact, key: 'id' }, '`key`'],
    [{ ...exact, maxTimeAhead: 5 }, '`maxTimeAhead`'],
    [{ ...exact, schema: { avro: 'int' } }, 'need `registry`'],
    [{ ...exact, registry: { url: 'http://127.0.0.1' }, encode: String }, '`encode` cannot go with'],
    [{ ...exact, registry: { url: 'http://127.0.0.1' }, schema: { type: 'record' } }, "has no option 'type'"],
    [{ ...exact, registry: { url: 'http://127.0.0.1' }, schema: { avro: { type: 'record' } } }, 'is not valid'],
    [{ ...exact, compression: 'brotli' }, '`compression`'],
    [{ ...exact, maxMessageBytes: '1MB' }, '`maxMessageBytes`'],
  ])('a sink refuses %j', (options, message) => {
    expect(() => kafkaSink({ ...base, ...options } as never)).toThrow(message);
  });

  test('brokers come as a list or with commas, with or without a port', () => {
    expect(settingsOf({ brokers: 'a:1, [::1]:2,b' }).brokers).toEqual([
      { host: 'a', port: 1 },
      { host: '::1', port: 2 },
      { host: 'b', port: 9092 },
    ]);
  });

  test('no secret shows in a connector or in a complaint about its options', () => {
    const sasl = { mechanism: 'PLAIN', username: 'u', password: 'hunter2' } as const;
    const secure = { sasl, tls: { key: '-----BEGIN hunter2', passphrase: 'hunter2' } };
    const shown: unknown[] = [kafkaSource({ ...base, ...secure }), kafkaSink({ ...exact, ...secure })];
    const mistakes = [{ brokers: 'u:hunter2@a:1' }, { sasl: 'hunter2' }, { tls: { key: 'hunter2' } }];
    for (const mistake of [...mistakes, { sasl: { ...sasl, password: ['hunter2'] } }]) {
      try {
        kafkaSource({ ...base, ...mistake } as never);
      } catch (error) {
        shown.push(error);
      }
    }
    expect(shown).toHaveLength(6);
    expect(inspect(shown, { depth: null, showHidden: true })).not.toContain('hunter2');
  });

  test('an old Node is told so at the first use, before any connection', async () => {
    for (const version of ['22.22.0', '24.6.0']) checkNode(version);
    expect(() => checkNode('22.21.1')).toThrow('needs Node 22.22 or later');
    vi.spyOn(process, 'versions', 'get').mockReturnValue({ ...process.versions, node: '20.20.2' });
    for (const use of [
      async () => kafkaSource(base).splits(context(), []),
      async () => kafkaSink(exact).open(context()),
    ]) {
      const error = await use().catch((thrown) => thrown);
      expect(error.message).toContain('this is Node 20.20.2');
      expect(error.cause).toBeUndefined();
    }
  });
});

describe('a message', () => {
  const made = (options: object, record: unknown) => {
    const log = new LogWriter();
    new MessageMaker(options).add(log, record, 0);
    return messagesInBatch(batchBytesOf(recordsOf(log.take())))[0]!;
  };

  test('that fails half way leaves nothing in the log', () => {
    const log = new LogWriter();
    expect(() => new MessageMaker({ key: () => 'k', headers: () => 5 as never }).add(log, 1, 0)).toThrow('`headers`');
    expect(log.sizeBytes).toBe(0);
  });

  test.each([
    [{ maxMessageBytes: 200 }, { text: 'x'.repeat(200) }, /takes 308 bytes[\s\S]*record: \{ text: 'xxx/],
    [{ value: () => undefined }, 7, /null for a tombstone\.\n {2}record: 7/],
    [{ time: () => 1.5 }, 7, /`time` is 1.5/],
    [{ encode: () => 5 }, 7, /`encode` gave 5/],
    [{ encode: async () => '' }, 7, /returned a promise/],
    [{ headers: () => new Map() }, 7, /`headers` gave Map/],
    [{ headers: () => ({ n: 1 }) }, 7, /header n gave 1/],
    [{ key: () => 'a\ud83d' }, 7, /`key` gave .*surrogate/],
    [{ encode: () => '\ude00' }, 7, /`encode` gave .*surrogate/],
    [{ headers: () => ({ n: '\ud83d' }) }, 7, /header n gave .*surrogate/],
    [{ headers: () => ({ '\ud83d': 'v' }) }, 7, /`headers` gave .*surrogate/],
  ])('is not made with %o', (options, record, message) => {
    expect(() => made(options, record)).toThrow(message);
  });

  test('holds all of a value that JSON.stringify would change or refuse', () => {
    const record = { id: 1541815603606036481n, ratio: Number.NaN, tags: new Set(['\ud83d']), by: new Map([['a', 1]]) };
    expect(made({}, record).value!.toString()).toBe(
      '{"id":1541815603606036481,"ratio":"NaN","tags":["\\ud83d"],"by":{"a":1}}',
    );
  });

  test('is a reject if the name of a header is not UTF-8', async () => {
    const message = { headers: [[Buffer.from([0xff]), null] as const] };
    expect(await decoded(recordAdder(decodeKeyText, decodeKeyText), [message], 5)).toMatchObject({
      records: [],
      rejects: [{ position: 't/0@5', message: expect.stringContaining('name of a header') }],
    });
  });

  test('is routed by its key, stays where it is without one, and is rejected for a bad one', async () => {
    const sink = kafkaSink({ ...exact, key: (key: string | null) => key });
    await sink.open(context({ worker: 2, workers: 4 }));
    expect(new Set(range(0, 50).map((n) => Math.floor(4 * Number(sink.route!(`key ${n}`))))).size).toBe(4);
    expect(Math.floor(4 * Number(sink.route!(null)))).toBe(2);
    expect(sink.route!(5 as never)).toContain('`key` gave 5');
  });
});

test('a fetch yields the committed messages of its range', () => {
  const batch = (first: number, count: number, producerId: bigint, attributes: number, key: Buffer | null = null) => ({
    ...batchOf(
      range(0, count).map((n) => ({ key, time: 100 + n })),
      first,
    ),
    ...{ producerId, attributes, appendTime: attributes & 8 ? 900 : undefined },
  });
  const end = (at: number, producer: bigint, type: number) => batch(at, 1, producer, 48, Buffer.from([0, 0, 0, type]));
  const aborted = [8n, 2n].map((firstOffset) => ({ producerId: 1n, firstOffset }));
  const batches = [
    ...[batch(0, 2, -1n, 0), batch(2, 1, 1n, 16), batch(3, 1, 2n, 16), end(4, 1n, 0), batch(5, 1, 1n, 16)],
    ...[end(6, 1n, 1), end(7, 2n, 1), batch(8, 2, 1n, 16), batch(12, 2, -1n, 8), end(14, 1n, 0)],
  ];
  const read = (from: number, to: number) => {
    const messages = [...takesOf(committedOf(batches, aborted), from, to)].flatMap((take) => take.messages);
    return messages.map(({ offset, time }) => `${offset} at ${time}`).join(', ');
  };
  expect(read(1, Infinity)).toBe('1 at 101, 3 at 100, 5 at 100, 12 at 900, 13 at 900');
  expect(read(4, 13)).toBe('5 at 100, 12 at 900');
});

test.each([
  [4, 512],
  [128, 64],
  [1000, 32],
])('each of %i splits on a worker asks for %i KB', async (count, sizeKb) => {
  let asked: { partitionMaxBytes: number }[] = [];
  const send = async (...fields: unknown[]): Promise<never> => {
    asked = (fields[7] as { partitions: typeof asked }[])[0]!.partitions;
    throw new Fault('ECONNRESET');
  };
  const fetcher = new Fetcher({
    leaderOf: async () => ({ host: 'a', port: 1 }),
    askLeader: (_: unknown, _led: unknown, request: (client: unknown) => unknown) =>
      request({ fetchV11: { api: {} }, createAPI: () => ({ async: send }) }),
  } as never);
  const splits = range(0, count).map((partition) => ({ topic: 't', partition, start: 0, end: undefined }));
  await Promise.allSettled(splits.map((split) => fetcher.fetch(split, 0, undefined, true)));
  expect(asked.map((each) => each.partitionMaxBytes)).toEqual(splits.map(() => sizeKb * 1024));
});

const KEYS = 5;
const PER_CHECKPOINT = 8;

function targetOf(kafka: Double, retryFor: '0s' | '1m' = '1m'): Target<number> {
  const maker = new MessageMaker<number, number>({ key: (n) => `${n % KEYS}`, maxMessageBytes: 200 });
  const sasl = { mechanism: 'PLAIN', username: 'u', password: 'hunter2' } as const;
  return {
    topic: 't',
    service: settingsOf({ ...base, retryFor, sasl }).service,
    maxMessageBytes: maker.maxBytes,
    maxTimeAheadMs: Infinity,
    addMessage: (log, record, now) => maker.add(log, record, now),
    connect: (signal) => kafka.connect(signal),
  };
}

/** Each of the numbers is there once, and those of a key are in order. */
function expectOutput(kafka: Double, count: number): void {
  const seen = kafka.visible().flatMap((log) => log.map(({ value }) => Number(value)));
  const byKey = (numbers: number[]) => numbers.toSorted((a, b) => (a % KEYS) - (b % KEYS));
  expect(byKey(seen)).toEqual(byKey(range(0, count)));
}

/** Makes the `step`th step of the cluster fail. Returns whether it has. */
function failAt(kafka: Double, step: number, fail: () => Error): () => boolean {
  let left = step;
  kafka.onStep = () => {
    if (left-- === 0) throw fail();
  };
  return () => left < 0;
}

/** The pause between two attempts is scaled by a random number, which this makes zero. */
async function withoutWaiting<T>(work: () => Promise<T>): Promise<T> {
  vi.spyOn(Math, 'random').mockReturnValue(-1);
  return work();
}

describe('the commit protocol', () => {
  /** Calls a sink as the engine does, and keeps its last manifest. */
  class Job {
    manifest = { checkpoint: 0, prepared: [] as PreparedLog[] };
    private ended = new AbortController();

    constructor(
      readonly kafka: Double,
      readonly run = 'run1',
    ) {}

    kill(): Error {
      this.ended.abort(new Error('killed'));
      return this.ended.signal.reason;
    }

    async start(workers = 1, changes: Partial<Transactions> = {}): Promise<(until: number) => Promise<void>> {
      this.ended = new AbortController();
      const transactions = { prefix: 'p', timeoutMs: 60_000, whenMarkerMissing: 'fail', ...changes } as const;
      const sink = exactlyOnce(targetOf(this.kafka), transactions);
      const contexts = range(0, workers).map((worker) =>
        context({ run: this.run, worker, workers, signal: this.ended.signal }),
      );
      const commit = () => sink.commitAll!(this.manifest.prepared, { ...contexts[0]!, isLast: false });
      await commit();
      const writers = await Promise.all(contexts.map((each) => sink.open(each)));
      return async (until) => {
        for (let checkpoint = this.manifest.checkpoint + 1; checkpoint <= until; checkpoint++) {
          for (const n of range((checkpoint - 1) * PER_CHECKPOINT, checkpoint * PER_CHECKPOINT)) {
            writers[(n % KEYS) % workers]!.write([n]);
          }
          const prepared = await Promise.all(writers.map((writer) => writer.prepare!(checkpoint)));
          this.manifest = { checkpoint, prepared: structuredClone(prepared.filter((each) => each !== undefined)) };
          await commit();
        }
      };
    }

    async runUntil(checkpoint: number, workers = 1, changes: Partial<Transactions> = {}): Promise<void> {
      await (await this.start(workers, changes))(checkpoint);
    }
  }

  test('a crash at any step, another at any step of the recovery, and two rescales repeat and lose nothing', async () => {
    let crashes = 0;
    let aborted = 0;
    for (let first = 0, hasFirst = true; hasFirst; first++) {
      for (let second = 0, hasSecond = true; hasSecond; second++) {
        const job = new Job(new Double());
        const crashesAt = async (step: number, workers: number): Promise<boolean> => {
          const hasFailed = failAt(job.kafka, step, () => job.kill());
          await job.runUntil(2, workers).catch((error) => expect(error.message).toBe('killed'));
          // What readers see in the meantime is whole checkpoints.
          expect(job.kafka.visible().flat().length % PER_CHECKPOINT).toBe(0);
          return hasFailed();
        };
        hasFirst = await crashesAt(first, 3);
        hasSecond = await crashesAt(second, 1);
        job.kafka.onStep = () => {};
        await job.runUntil(3, 2);
        expectOutput(job.kafka, 3 * PER_CHECKPOINT);
        crashes++;
        aborted += job.kafka.aborted;
      }
    }
    expect(crashes).toBeGreaterThan(500);
    expect(aborted).toBeGreaterThan(500);
  });

  test('a request or an answer that is lost at any step is outlasted', () =>
    withoutWaiting(async () => {
      let step = 0;
      for (let hasFailed = () => true; hasFailed(); step++) {
        const job = new Job(new Double());
        hasFailed = failAt(job.kafka, step, () => new Fault('ECONNRESET'));
        await job.runUntil(2, 2);
        expectOutput(job.kafka, 2 * PER_CHECKPOINT);
      }
      expect(step).toBeGreaterThan(30);
    }));

  test('a long outage ends in an error that restarts the job, and holds no secret', async () => {
    const kafka = new Double();
    failAt(kafka, 0, () => new Fault('ECONNRESET', 'sent hunter2'));
    const error = await Promise.resolve(atLeastOnce(targetOf(kafka, '0s')).open(context())).catch((thrown) => thrown);
    expect(error.message).toContain('Cannot write to t: Kafka at 127.0.0.1:9092 has been failing');
    expect(error.cause).toBeDefined();
    expect(inspect(error)).not.toContain('hunter2');
  });

  test('a job that another has fenced stops, and does not take the id back', async () => {
    const job = new Job(new Double());
    const goOn = await job.start();
    const other = new Job(job.kafka, 'run2');
    const otherGoesOn = await other.start();
    await expect(goOn(1)).rejects.toThrow('Another producer has taken over the transactional id p-step');
    await otherGoesOn(1);
    expectOutput(job.kafka, PER_CHECKPOINT);
  });

  test('a transaction that timed out is sent again', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const job = new Job(new Double());
    const goOn = await job.start();
    job.kafka.onStep = (request) => {
      if (request !== 'commit' || job.kafka.aborted > 0) return;
      vi.advanceTimersByTime(60_000);
      job.kafka.fence('p-step');
    };
    await goOn(1);
    expect(job.kafka.aborted).toBe(PER_CHECKPOINT);
    expectOutput(job.kafka, PER_CHECKPOINT);
  });

  test("a new run does not go by an old run's marker", async () => {
    const kafka = new Double();
    await new Job(kafka).runUntil(3);
    await new Job(kafka, 'run2').runUntil(1);
    expect(kafka.visible().flat()).toHaveLength(4 * PER_CHECKPOINT);
  });

  test.each([
    ['skip', 2],
    ['resend', 3],
  ] as const)("a missing marker is an error, until one start with '%s'", async (whenMarkerMissing, copies) => {
    const job = new Job(new Double());
    await job.runUntil(1);
    job.kafka.markers.clear();
    await expect(job.start()).rejects.toThrow('the group p-step-run1 has no marker');
    await job.start(1, { whenMarkerMissing });
    await job.runUntil(2);
    expect(job.kafka.visible().flat()).toHaveLength(copies * PER_CHECKPOINT);
  });

  test.each([
    ['skip', 2],
    ['resend', 3],
  ] as const)("'%s' that is left in place does not act, until it names the checkpoint", async (choice, copies) => {
    const job = new Job(new Double());
    await job.runUntil(1, 1, { whenMarkerMissing: choice });
    job.kafka.markers.clear();
    await expect(job.start(1, { whenMarkerMissing: choice })).rejects.toThrow(`'${choice}@1'`);
    await job.runUntil(2, 1, { whenMarkerMissing: `${choice}@1` });
    expect(job.kafka.visible().flat()).toHaveLength(copies * PER_CHECKPOINT);
    job.kafka.markers.clear();
    await expect(job.start(1, { whenMarkerMissing: `${choice}@1` })).rejects.toThrow('has no marker');
  });

  test('an old copy of a folder is refused, whether or not its checkpoint has output', async () => {
    const job = new Job(new Double());
    await job.runUntil(1);
    const { manifest } = job;
    await job.runUntil(2);
    for (const prepared of [manifest.prepared, []]) {
      job.manifest = { ...manifest, prepared };
      await expect(job.runUntil(2)).rejects.toThrow('already has the output of checkpoint 2');
    }
  });

  test('an old copy is refused before checkpoints without output have taken it past the marker', async () => {
    const job = new Job(new Double());
    await job.runUntil(2);
    const sink = exactlyOnce(targetOf(job.kafka), { prefix: 'p', timeoutMs: 60_000, whenMarkerMissing: 'fail' });
    const writer = await sink.open(context({ run: job.run }));
    await expect(writer.prepare!(2)).rejects.toThrow('already has the output of checkpoint 2');
  });

  test("the marker's group has no lag after any commit", async () => {
    const job = new Job(new Double(1));
    const goOn = await job.start();
    for (const checkpoint of [1, 2, 3]) {
      await goOn(checkpoint);
      const note = `millrace marker 2: checkpoint ${checkpoint}`;
      expect(job.kafka.markers.get('p-step-run1')).toEqual({ offset: job.kafka.endOf(0), note });
    }
    expect(job.kafka.endOf(0)).toBe(3 * PER_CHECKPOINT + 3);
  });

  test.each([
    ['sent', 2],
    ['not sent', 1],
  ])('a marker of version 1 says that the last checkpoint was %s, and is replaced', async (_, marker) => {
    const job = new Job(new Double());
    const goOn = await job.start();
    await goOn(1);
    job.kafka.onStep = (request) => {
      if (request === (marker === 2 ? 'commit done' : 'commit')) throw job.kill();
    };
    await expect(goOn(2)).rejects.toThrow('killed');
    job.kafka.onStep = () => {};
    job.kafka.markers.set('p-step-run1', { offset: marker, note: 'millrace marker 1' });
    await job.start();
    expect(job.kafka.markers.get('p-step-run1')!.note).toBe('millrace marker 2: checkpoint 2');
    expectOutput(job.kafka, 2 * PER_CHECKPOINT);
  });

  test('a time that the topic refuses holds a checkpoint up only until `maxTimeAhead` is set', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const [kafka, now] = [new Double(1), Date.now()];
    kafka.latestTime = now + 3_600_000;
    const maker = new MessageMaker<number, number>({ time: (time) => time });
    const sinkWith = (maxTimeAheadMs: number) =>
      exactlyOnce(
        { ...targetOf(kafka), maxTimeAheadMs, addMessage: (log, time) => maker.add(log, time, 0) },
        { prefix: 'p', timeoutMs: 60_000, whenMarkerMissing: 'fail' },
      );
    const writer = await sinkWith(Infinity).open(context());
    writer.write([now - 5, now + 86_400_000]);
    const prepared = [(await writer.prepare!(1))!];
    const commit = (aheadMs: number) => sinkWith(aheadMs).commitAll!(prepared, { ...context(), isLast: false });
    await expect(commit(Infinity)).rejects.toThrow(/INVALID_TIMESTAMP.*`maxTimeAhead: '0s'`/);
    await commit(1000);
    expect(kafka.visible()[0]!.map(({ time }) => time)).toEqual([now - 5, now + 1000]);
  });

  test('a message that the topic refuses is said to be in the checkpoint', async () => {
    const job = new Job(new Double());
    job.kafka.onStep = (request) => {
      if (request === 'produce') throw new Fault('INVALID_RECORD');
    };
    await expect(job.runUntil(1)).rejects.toThrow(/compacted topic.*The checkpoint holds.*`discard`/);
  });

  describe('with one writer', () => {
    const open = async (kafka: Double) => {
      const sink = exactlyOnce(targetOf(kafka), { prefix: 'p', timeoutMs: 60_000, whenMarkerMissing: 'fail' });
      const first = { ...context({ bufferBytes: 100 }), isLast: false };
      const commit = (...prepared: unknown[]) => sink.commitAll!(prepared as PreparedLog[], first);
      return { writer: (await sink.open(first)) as Required<SinkWriter<number, PreparedLog>>, commit };
    };

    test('the output of a failed checkpoint goes ahead of the next, and a full writer says so', async () => {
      const kafka = new Double();
      const { writer, commit } = await open(kafka);
      writer.write(range(0, 10));
      expect(writer.isFull).toBe(true);
      const failed = await writer.prepare(1);
      expect(writer.isFull).toBe(false);
      writer.write(range(10, 20));
      await commit(await writer.prepare(2), failed);
      expectOutput(kafka, 20);
    });

    test('an idle sink renews its marker once an hour', async () => {
      vi.useFakeTimers({ toFake: ['Date'] });
      const kafka = new Double();
      const { writer, commit } = await open(kafka);
      expect(await writer.prepare(1)).toBeUndefined();
      vi.advanceTimersByTime(3_600_000);
      await commit(await writer.prepare(2));
      expect(kafka.markers.get('p-step-run1')).toEqual({ offset: 0, note: 'millrace marker 2: checkpoint 2' });
    });

    const log = Buffer.from('0000000000408f40010000006bffffffff010000000100000068020000007676', 'hex');
    const stored = { key: Buffer.from('k'), value: null, headers: [[Buffer.from('h'), Buffer.from('vv')]], time: 1000 };

    test('versions 1 and 2 are read, and a newer log or marker is refused', async () => {
      const kafka = new Double(1);
      kafka.markers.set('p-step-run1', { offset: 3, note: 'millrace marker 1' });
      const { commit } = await open(kafka);
      await commit({ version: 1, checkpoint: 4, log });
      expect(kafka.visible()).toEqual([[stored]]);
      await commit({ version: 2, checkpoint: 5, log, whenMarkerMissing: 'fail' });
      expect(kafka.visible()).toEqual([[stored, stored]]);
      await expect(commit({ version: 3, checkpoint: 6, log })).rejects.toThrow('messages in version 3');
      kafka.markers.set('p-step-run1', { offset: 4, note: 'millrace marker 3' });
      await expect(open(kafka)).rejects.toThrow("'millrace marker 3'");
    });

    test('a sink that has become at-least-once sends what its checkpoint still holds', async () => {
      const kafka = new Double(1);
      await atLeastOnce(targetOf(kafka)).commit!([{ version: 1, checkpoint: 4, log }], context());
      expect(kafka.visible()).toEqual([[stored]]);
    });
  });
});

describe('the at-least-once sink', () => {
  test('has sent all by the checkpoint, in order and in small batches, whichever step fails', () =>
    withoutWaiting(async () => {
      for (let step = 0, hasFailed = () => true; hasFailed(); step++) {
        const kafka = new Double();
        hasFailed = failAt(kafka, step, () => new Fault('ECONNRESET'));
        const writer = await atLeastOnce(targetOf(kafka)).open(context());
        for (const from of [0, 10]) await writer.write(range(from, from + 10));
        await writer.prepare!(1);
        expectOutput(kafka, 20);
        expect(Math.max(...kafka.batches.map(({ messages }) => messages.length))).toBe(3);
      }
    }));

  test('names the right that it needs before Kafka 2.8', async () => {
    const kafka = new Double();
    const writer = await atLeastOnce(targetOf(kafka)).open(context());
    failAt(kafka, 0, () => new Fault('CLUSTER_AUTHORIZATION_FAILED'));
    writer.write([1]);
    await expect(writer.prepare!(1)).rejects.toThrow('needs IdempotentWrite on the cluster');
  });

  test('holds the job back once its buffer is full, and fails every call after a refusal', async () => {
    const kafka = new Double();
    const writer = await atLeastOnce(targetOf(kafka)).open(context({ bufferBytes: 200 }));
    kafka.onStep = (request) => {
      if (request === 'produce') throw new Fault('MESSAGE_TOO_LARGE');
    };
    expect(writer.write([1])).toBeUndefined();
    await expect(writer.write(range(2, 12))).rejects.toThrow(/takes 99 bytes and has the key '1'.*`maxMessageBytes`/);
    await expect(writer.prepare!(1)).rejects.toBeInstanceOf(MillraceError);
  });
});
