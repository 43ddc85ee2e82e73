/** What particular services and networks ask for. No name is looked up in the real DNS. */
import { createHash, randomBytes } from 'node:crypto';
import dns from 'node:dns';
import { createServer, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import tls from 'node:tls';
import { inspect } from 'node:util';
import { AwsV4Signer } from 'aws4fetch';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { PART_BYTES } from '../../src/objects/s3/parts.js';
import { placeOf, type S3Options, settingsOf } from '../../src/objects/s3/settings.js';
import { S3Store } from '../../src/objects/s3/store.js';
import { certificateFor } from '../harness/certificate.js';
import { folderWith } from '../harness/child.js';
import { listening, relay } from '../harness/relay.js';
import { bytesOf, errorOf, refusalOf, textOf } from './contract.js';
import { assumedKeys, issued, ROLE } from './mock-roles.js';
import { KEYS, mockS3, reply } from './mock-s3.js';

let lookedUp: string[] = [];
beforeEach(() => {
  lookedUp = [];
  const lookup = (name: string, options: dns.LookupOptions, done = options as () => void) => {
    if (name !== '127.0.0.1') lookedUp.push(name);
    process.nextTick(done, null, ...(options.all ? [[{ address: '127.0.0.1', family: 4 }]] : ['127.0.0.1', 4]));
  };
  vi.spyOn(dns, 'lookup').mockImplementation(lookup as never);
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

const portOf = ({ endpoint }: { endpoint: string }) => new URL(endpoint).port;
const settings = (options: S3Options, bucket = 'bucket') =>
  settingsOf({ endpoint: 'http://s3.test', ...KEYS, ...options }, placeOf(`s3://${bucket}`));

test('virtual addressing puts the bucket in the host, and signs that host', async () => {
  const { s3, seen } = await mockS3(reply(204), reply(200, '<ListBucketResult/>'));
  const endpoint = `http://s3.test:${portOf(s3)}`;
  vi.stubEnv('MILLRACE_S3_ADDRESSING', 'virtual');
  const store = new S3Store('s3://my-bucket/root', { s3: { ...s3, endpoint } });
  await store.remove('a b');
  await store.list();
  expect(new Set(lookedUp)).toEqual(new Set(['my-bucket.s3.test']));
  expect(seen.map(({ url }) => url)).toEqual(['/root/a%20b', '/?list-type=2&encoding-type=url&prefix=root%2F']);
  for (const { method, url, headers } of seen) {
    expect(headers.host).toBe(`my-bucket.s3.test:${portOf(s3)}`);
    const expected = new AwsV4Signer({
      ...{ ...s3, method, service: 's3', url: `http://${headers.host}${url}` },
      datetime: headers['x-amz-date'] as string,
      headers: { 'x-amz-content-sha256': headers['x-amz-content-sha256'] as string },
    });
    expect(headers.authorization).toBe(await expected.authHeader());
  }
});

test.each<[S3Options, string, string?]>([
  [{ addressing: 'virtual', endpoint: 'http://127.0.0.1:1' }, 'not an IP address'],
  [{ addressing: 'virtual', endpoint: 'http://[::1]:1' }, 'not an IP address'],
  [{ addressing: 'virtual' }, "cannot be a part of a host's name", 'My_Bucket'],
  [{ addressing: 'hush' as never }, "is not 'path' or 'virtual'"],
  [{ encryption: 'hush' as never }, "is not 'AES256' or"],
  [{ encryption: 'AES256', kmsKeyId: 'hush' }, 'takes no kmsKeyId'],
  [{ kmsKeyId: 'hush\r\nx: y' }, 'is not plain ASCII'],
  [{ proxy: 'socks5://me:hush@proxy.test' }, 'is not of the form http://'],
  [{ retryFor: 'soon' as never }, 'retryFor'],
])('%j is refused', async (options, problem, bucket) => {
  const message = await refusalOf(() => settings(options, bucket));
  expect(message).toContain(problem);
  expect(message).not.toContain('hush');
});

test("the region is AWS_REGION, then that in AWS's endpoint, then AWS_DEFAULT_REGION", () => {
  const regionAt = (host: string) => settings({ endpoint: `https://${host}` }).region;
  expect(regionAt('s3.test')).toBe('us-east-1');
  vi.stubEnv('AWS_DEFAULT_REGION', 'default');
  const hosts = ['s3.eu-west-1', 's3-fips.dualstack.us-gov-west-1', 'bucket.vpce-1a.s3.ap-south-2.vpce', 's3'];
  const regions = hosts.map((host) => regionAt(`${host}.amazonaws.com`));
  expect(regions).toEqual(['eu-west-1', 'us-gov-west-1', 'ap-south-2', 'default']);
  vi.stubEnv('AWS_REGION', 'set');
  expect(regionAt('s3.eu-west-1.amazonaws.com')).toBe('set');
});

test('every upload has its MD5, and only the start of an object says how it is encrypted', async () => {
  const begun = reply(200, '<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>');
  const part = reply(200, '', { etag: 'tag' });
  const { s3, seen } = await mockS3(part, part, begun, part, part, reply(200, '<CompleteMultipartUploadResult/>'));
  const store = new S3Store('s3://bucket', { s3: { ...s3, kmsKeyId: 'alias/dummy' } });
  const large = Buffer.from(randomBytes(PART_BYTES / 2 + 1).toString('hex'));
  await store.write('empty', bytesOf(''));
  await store.writeIfAbsent('small', bytesOf('bytes'));
  await store.upload('large', Readable.from([large]), large.length);
  await store.read('small');
  for (const { headers, body } of seen.filter(({ method }) => method === 'PUT')) {
    expect(headers['content-md5']).toBe(createHash('md5').update(body).digest('base64'));
  }
  const ENCRYPTION = 'x-amz-server-side-encryption';
  expect(seen.map(({ headers }) => [headers[ENCRYPTION], headers[`${ENCRYPTION}-aws-kms-key-id`]])).toEqual([
    ...Array(3).fill(['aws:kms', 'alias/dummy']),
    ...Array(4).fill([undefined, undefined]),
  ]);
});

/** Ends TLS in front of a mock, and notes the names that clients ask for. */
async function secured(s3: { endpoint: string }, name: string) {
  const certificate = certificateFor(`DNS:${name}`);
  const names: unknown[] = [];
  const server = tls.createServer(certificate, (socket) => {
    names.push(socket.servername);
    relay(socket, portOf(s3));
  });
  const trust = () => {
    const { connect } = tls;
    vi.spyOn(tls, 'connect').mockImplementation(((options: object) =>
      connect({ ...options, ca: certificate.cert })) as never);
  };
  return { endpoint: `https://s3.test:${await listening(server)}`, names, trust };
}

test('a certificate that is not trusted is refused at once', async () => {
  const { s3, seen } = await mockS3(reply(204));
  const { endpoint } = await secured(s3, 's3.test');
  const store = new S3Store('s3://bucket', { s3: { ...s3, endpoint, retryFor: '1h' } });
  expect(await refusalOf(() => store.remove('a'))).toContain('NODE_EXTRA_CA_CERTS');
  expect(seen).toEqual([]);
});

describe('a proxy', () => {
  /** The last status is given to all later tunnels. Each leads to loopback, whatever host it names. */
  async function mockProxy(...statuses: number[]) {
    const asked: IncomingMessage[] = [];
    const server = createServer().on('connect', (request: IncomingMessage, socket) => {
      const status = statuses[Math.min(asked.push(request), statuses.length) - 1];
      socket.write(`HTTP/1.1 ${status} As scripted\r\n\r\n`);
      if (status === 200) relay(socket, request.url!.split(':')[1]!);
      else socket.on('error', () => {}).end();
    });
    return { asked, proxy: `http://me:hush%40@127.0.0.1:${await listening(server)}` };
  }

  test.each(['http', 'https'])('carries %s in one tunnel, after an outage of its own', async (scheme) => {
    const { s3, seen } = await mockS3(reply(200, 'through'));
    const front = await secured(s3, 'bucket.s3.test');
    front.trust();
    const endpoint = scheme === 'https' ? front.endpoint : `http://s3.test:${portOf(s3)}`;
    const { proxy, asked } = await mockProxy(503, 200);
    const store = new S3Store('s3://bucket', { s3: { ...s3, endpoint, proxy, addressing: 'virtual' } });
    for (const _ of [1, 2, 3]) expect(textOf(await store.read('a'))).toBe('through');
    const tunnel = [`bucket.s3.test:${portOf({ endpoint })}`, `Basic ${btoa('me:hush@')}`];
    expect(asked.map(({ url, headers }) => [url, headers['proxy-authorization']])).toEqual([tunnel, tunnel]);
    expect(front.names).toEqual(scheme === 'https' ? ['bucket.s3.test'] : []);
    expect(JSON.stringify(seen)).not.toContain('proxy');
    expect(lookedUp).toEqual([]);
  });

  test("does not lift the check of the service's name", async () => {
    const { s3 } = await mockS3(reply(204));
    const { endpoint, trust } = await secured(s3, 'other.test');
    trust();
    const store = new S3Store('s3://bucket', { s3: { ...s3, endpoint, proxy: (await mockProxy(200)).proxy } });
    expect(await refusalOf(() => store.remove('a'))).toContain("Check the service's certificate");
  });

  test('that refuses is not asked again, and its password shows nowhere', async () => {
    const { proxy, asked } = await mockProxy(407);
    const store = new S3Store('s3://bucket', { s3: { endpoint: 'http://s3.test:1', ...KEYS, proxy } });
    const error = await errorOf(() => store.remove('a'));
    expect(error.message).toMatch(/HTTP 407.*Check the proxy's user and password/);
    expect(inspect([error, store], { depth: null, showHidden: true })).not.toContain('hush');
    expect(asked).toHaveLength(1);
  });

  test('also carries the calls to the token service', async () => {
    const [{ s3 }, tokens] = [await mockS3(reply(204)), await mockS3(assumedKeys(issued('role')))];
    vi.stubEnv('AWS_ENDPOINT_URL_STS', tokens.s3.endpoint);
    vi.stubEnv('AWS_WEB_IDENTITY_TOKEN_FILE', join(folderWith({ token: 'dummy' }), 'token'));
    vi.stubEnv('AWS_ROLE_ARN', ROLE);
    const { proxy, asked } = await mockProxy(200);
    await new S3Store('s3://bucket', { s3: { endpoint: s3.endpoint, proxy } }).remove('a');
    expect(asked.map(({ url }) => `http://${url}`)).toEqual([tokens.s3.endpoint, s3.endpoint]);
  });
});
