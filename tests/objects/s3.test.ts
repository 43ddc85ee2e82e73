import { createHash } from 'node:crypto';
import { getEventListeners } from 'node:events';
import { inspect } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { S3Store, type S3StoreOptions } from '../../src/objects/s3/store.js';
import { Child, ROOT } from '../harness/child.js';
import { bytesOf, callsOn, errorOf, listed, pathsIn, refusalOf, textOf } from './contract.js';
import { type Answer, fault, hangUp, KEYS, mockS3, reply, stall } from './mock-s3.js';

const METHODS = ['read', 'has', 'write', 'writeIfAbsent', 'remove', 'walk'];
const NEVER_MS = 3_600_000;

async function storeOn(answers: Answer[], { s3, ...options }: S3StoreOptions = {}) {
  const mock = await mockS3(...answers);
  return { ...mock, store: new S3Store('s3://bucket/root', { s3: { ...mock.s3, ...s3 }, ...options }) };
}

/** One attempt. */
const ONCE = { s3: { retryFor: '0ms' } } as const;
const whole = (value: unknown) => inspect(value, { depth: null, showHidden: true, getters: true });
const entry = (key: string) =>
  `<Contents><Key>${key}</Key><LastModified>2024-05-06T07:08:09.010Z</LastModified><Size>7</Size></Contents>`;
const page = (...parts: string[]) => reply(200, `<ListBucketResult>${parts.join('\n')}</ListBucketResult>`);
const more = (token: string) =>
  `<IsTruncated>true</IsTruncated><NextContinuationToken>${token}</NextContinuationToken>`;
const ENCODED = '<EncodingType>url</EncodingType>';

describe('requests', () => {
  test('create is a conditional PUT, addressed by path, with its bytes signed', async () => {
    const { store, seen } = await storeOn([reply(200), fault(412, 'PreconditionFailed')]);
    expect(await store.writeIfAbsent('a=b c+(é)/100%', bytesOf('bytes'))).toBe(true);
    expect(await store.writeIfAbsent('taken', bytesOf('bytes'))).toBe(false);
    expect(seen).toHaveLength(2);
    expect(seen[0]).toMatchObject({
      method: 'PUT',
      url: '/bucket/root/a%3Db%20c%2B%28%C3%A9%29/100%25',
      body: 'bytes',
      headers: {
        'content-length': '5',
        'if-none-match': '*',
        'x-amz-content-sha256': createHash('sha256').update('bytes').digest('hex'),
        'x-amz-security-token': KEYS.sessionToken,
        authorization: expect.stringMatching(/Credential=dummy-id\/\d{8}\/dummy-region\/s3\/.*if-none-match/),
      },
    });
  });

  test('a range is cut from the whole file if the service ignores it', async () => {
    const { store } = await storeOn([reply(200, '0123456789')]);
    expect(textOf(await store.read('a', { offset: 3, sizeBytes: 4 }))).toBe('3456');
  });

  test('a file that was stored with a Content-Encoding is read as it is', async () => {
    const { store } = await storeOn([reply(200, 'as stored', { 'content-encoding': 'gzip' })]);
    expect(textOf(await store.read('a'))).toBe('as stored');
  });
});

describe('listings', () => {
  test('follow their token from page to page, past an empty page and a fault', async () => {
    const { store, seen } = await storeOn([
      page(ENCODED, entry('root/d/a+b%2B%25%E6%9D%B1'), more('1/+= &amp;')),
      page(ENCODED, more('2')),
      fault(503, 'SlowDown'),
      page(ENCODED, '<IsTruncated>false</IsTruncated>', entry('root%2Fd%2Fz')),
    ]);
    const modifiedMs = Date.UTC(2024, 4, 6, 7, 8, 9, 10);
    expect(await listed(store, 'd')).toEqual([
      { path: 'd/a b+%東', sizeBytes: 7, modifiedMs },
      { path: 'd/z', sizeBytes: 7, modifiedMs },
    ]);
    const queries = seen.map(({ url }) => new URLSearchParams(url.split('?')[1]));
    expect(queries.map((query) => query.get('continuation-token'))).toEqual([null, '1/+= &', '2', '2']);
    expect(queries.map((query) => query.get('prefix'))).toEqual(Array(4).fill('root/d/'));
  });

  test('are not decoded unless the service says it encoded them', async () => {
    const { store } = await storeOn([page(entry('root/a+b%20&amp;&#x6771; '))]);
    expect(await pathsIn(store)).toEqual(['a+b%20&東 ']);
  });

  test('leave out keys that name no file', async () => {
    const { store } = await storeOn([page(...['root/', 'root/d/', 'root/d//a', 'root/../a', 'root/d/a'].map(entry))]);
    expect(await pathsIn(store)).toEqual(['d/a']);
  });

  test.each([
    ['a web page', reply(200, '<html>Welcome</html>')],
    ['cut short', reply(200, `<ListBucketResult>${entry('root/a')}`)],
    ['truncated with no token', page('<IsTruncated>true</IsTruncated>')],
    ['the same page for ever', page(more('again'))],
    ['without sizes', page('<Contents><Key>root/a</Key></Contents>')],
    ['badly encoded', page(ENCODED, entry('root/100%'))],
    ['of another prefix', page(entry('other/a'))],
  ])('are refused when %s', async (_, answer) => {
    const { store } = await storeOn([answer]);
    expect(await refusalOf(() => listed(store))).toContain('gave no valid listing');
  });
});

describe('faults that may pass', () => {
  const halfAFile: Answer = (response) => response.writeHead(200, { 'content-length': 8 }).write('half');
  const cutOff: Answer = (response) =>
    response.writeHead(200, { 'content-length': 8 }).write('half', () => response.destroy());

  test.each([
    ['409', fault(409, 'ConditionalRequestConflict')],
    ['429', reply(429)],
    ['500', fault(500, 'InternalError')],
    ['502 from a proxy', reply(502, '<html>Bad gateway')],
    ['503', fault(503, 'SlowDown')],
    ['RequestTimeout', fault(400, 'RequestTimeout')],
    ['bytes that were damaged on the way', fault(400, 'BadDigest')],
    ['a closed connection', hangUp],
  ])('after %s, the same bytes are sent again', async (_, answer) => {
    const { store, seen } = await storeOn([answer, answer, reply(200)]);
    expect(await store.writeIfAbsent('a', bytesOf('bytes'))).toBe(true);
    expect(seen.map(({ body, headers }) => [body, headers['if-none-match']])).toEqual(Array(3).fill(['bytes', '*']));
  });

  test('a create that meets 409 and then 412 has lost', async () => {
    const { store } = await storeOn([fault(409, 'ConditionalRequestConflict'), fault(412, 'PreconditionFailed')]);
    expect(await store.writeIfAbsent('a', bytesOf('x'))).toBe(false);
  });

  test.each([
    ['never starts', stall],
    ['stalls half way', halfAFile],
    ['is cut off half way', cutOff],
  ])('a file whose reply %s is read again', async (_, answer) => {
    const { store } = await storeOn([answer, reply(200, 'complete')], { stallMs: 100 });
    expect(textOf(await store.read('a'))).toBe('complete');
  });

  test('a stall on a connection that is used again is noticed', async () => {
    const { store } = await storeOn([reply(200), stall], { ...ONCE, stallMs: 1000 });
    await store.write('a', bytesOf('x'));
    expect((await errorOf(() => store.read('a'))).message).toContain('nothing was sent or received for 1000 ms');
  });

  test.each(METHODS)('%s gives up on an outage, with a cause', async (method) => {
    const { store, seen, s3 } = await storeOn([fault(503, 'SlowDown')], { s3: { retryFor: '20ms' } });
    const error = await errorOf(callsOn(store, 'a')[method]!);
    expect(error.message).toContain(
      `s3://bucket/root/a: S3 at ${s3.endpoint} has been failing for 20 ms (HTTP 503, SlowDown`,
    );
    expect(error.cause).toBeInstanceOf(Error);
    expect(seen.length).toBeGreaterThan(1);
  });

  test('a service that is down is an outage, and the store works once it is back', async () => {
    const { store, server, s3 } = await storeOn([reply(200, 'back')], ONCE);
    await new Promise((resolve) => server.close(resolve));
    expect((await errorOf(() => store.has('a'))).cause).toMatchObject({
      message: expect.stringContaining('ECONNREFUSED'),
    });
    await new Promise<void>((resolve) => server.listen(Number(new URL(s3.endpoint).port), '127.0.0.1', resolve));
    expect(textOf(await store.read('a'))).toBe('back');
  });

  test('a reply that is no file has a bound', async () => {
    const { store } = await storeOn([reply(200, ' '.repeat(17 * 2 ** 20))], ONCE);
    expect((await errorOf(() => listed(store))).message).toContain('the reply is longer than');
    expect((await store.read('a'))!.length).toBe(17 * 2 ** 20);
  });
});

describe.each(METHODS)('%s is refused at once', (method) => {
  test.each([
    ['a missing bucket', fault(404, 'NoSuchBucket'), 'The bucket does not exist'],
    ['a 404 that is not from S3', reply(404, 'Not found'), 'Check that the endpoint'],
    ['wrong keys', fault(403, 'SignatureDoesNotMatch'), 'Check the access key'],
    ['an old token', fault(400, 'ExpiredToken'), 'has expired'],
    ['a missing feature', fault(501, 'NotImplemented'), 'supports conditional writes'],
    ['addressing by path', fault(403, 'SecondLevelDomainForbidden'), "to 'virtual'"],
    ['a redirect', reply(307, '', { location: '/elsewhere' }), 'the region'],
  ])('for %s', async (_, answer, advice) => {
    const { store, seen } = await storeOn([answer]);
    expect(await refusalOf(callsOn(store, 'a')[method]!)).toContain(advice);
    expect(seen).toHaveLength(1);
  });
});

test.each([
  ['NoSuchBucket', 'The bucket does not exist'],
  ['NoSuchKey', 'Check the access key'],
])('a write that is denied where a read gives %s says %j', async (code, advice) => {
  const { store } = await storeOn([fault(403, 'AccessDenied'), fault(404, code)]);
  expect(await refusalOf(() => store.write('a', bytesOf('x')))).toContain(advice);
});

describe('an abort', () => {
  const reason = new Error('stopped');

  test.each([
    ['a request', stall],
    ['the wait before a retry', fault(503, 'SlowDown')],
  ])('ends %s, and later calls send nothing', async (_, answer) => {
    const stop = new AbortController();
    const { store, seen } = await storeOn([answer], { s3: { retryFor: '1h' }, stallMs: NEVER_MS, signal: stop.signal });
    const outcomes = Promise.all(Array.from({ length: 20 }, () => store.read('a').catch((error) => error)));
    await vi.waitUntil(() => seen.length >= 20, 60_000);
    expect(getEventListeners(stop.signal, 'abort').length).toBeLessThan(10);
    stop.abort(reason);
    for (const outcome of await outcomes) expect(outcome).toBe(reason);
    for (const call of Object.values(callsOn(store, 'later'))) await expect(call()).rejects.toBe(reason);
    expect(seen.filter(({ url }) => url.includes('later'))).toEqual([]);
  });
});

describe('secrets', () => {
  const echo = `${Object.values(KEYS).join(' ')} ${encodeURIComponent(KEYS.sessionToken)}`;
  const garbled: Answer = (response) => response.socket!.end(`not HTTP ${echo}`);

  test.each([
    ['a refusal', fault(403, 'InvalidAccessKeyId', echo)],
    ['an outage', fault(500, 'InternalError', echo)],
    ['a garbled reply', garbled],
  ])('stay out of the store and of the error after %s that quotes them', async (_, answer) => {
    const { store } = await storeOn([answer], ONCE);
    const error = await errorOf(() => store.read('a'));
    expect(error.cause ?? {}).not.toHaveProperty('rawPacket');
    expect(whole(error) + whole(store) + JSON.stringify(store)).not.toMatch(/dummy-(id|secret|token)/);
  });
});

test('nothing keeps a process alive after a reply, an outage or an abort', async () => {
  const { s3 } = await mockS3(reply(503), stall, reply(200, 'done'));
  const program = `
    import { S3Store } from './build/objects/s3/store.js';
    const s3 = JSON.parse(process.argv[1]);
    const read = (options, signal) => new S3Store('s3://bucket', { s3, signal, ...options }).read('a');
    await read({ s3: { ...s3, retryFor: '0ms' } }).catch((error) => console.log(error.name));
    await read({ stallMs: ${NEVER_MS} }, AbortSignal.timeout(1000)).catch((error) => console.log(error.name));
    console.log(String(Buffer.from(await read({ stallMs: 2000 }))));
    setImmediate(() => console.log(process.getActiveResourcesInfo().filter((name) => /TCP|Timeout/.test(name))));`;
  const child = new Child(ROOT, [process.execPath, '--input-type=module', '-e', program, JSON.stringify(s3)]);
  expect(await child.ended).toEqual({ code: 0, stdout: 'MillraceError\nTimeoutError\ndone\n[]\n', stderr: '' });
});
