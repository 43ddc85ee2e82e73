import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterEach, expect, test, vi } from 'vitest';
import { FolderStore } from '../../src/objects/folder.js';
import { openStore } from '../../src/objects/open.js';
import { S3Store } from '../../src/objects/s3/store.js';
import { refusalOf } from './contract.js';
import { KEYS, mockS3, reply } from './mock-s3.js';

/** Stores with these settings are opened and never used. */
const s3 = { endpoint: 'http://127.0.0.1:1', ...KEYS };

function setEnvironment(variables: Record<string, string>): void {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

afterEach(() => void vi.unstubAllEnvs());

test.each([
  ['my tables', resolve('my tables')],
  [pathToFileURL('/my tables').href, resolve('/my tables')],
  ['file:/tables/', resolve('/tables')],
])('%s is a folder', (location, folder) => {
  expect(openStore(location, {})).toBeInstanceOf(FolderStore);
  expect(openStore(location, {}).location).toBe(folder);
});

test.each([
  ['s3://bucket', 's3://bucket'],
  ['s3://bucket/', 's3://bucket'],
  ['S3://my.bucket-1/a/b/', 's3://my.bucket-1/a/b'],
  ['s3a://bucket/a%20b c', 's3://bucket/a%20b c'],
])('%s is the S3 store %s', (location, shown) => {
  expect(openStore(location, { s3 })).toBeInstanceOf(S3Store);
  expect(openStore(location, { s3 }).location).toBe(shown);
});

test.each([
  ['', 'The location is empty'],
  ['file:///tables?x', 'is not the URL of a local folder'],
  ['ftp://me:hush@host/tables', 'cannot keep files at ftp://'],
  ...['s3://', 's3:/bucket', 's3:///a', 's3://bucket//', 's3://bucket/a//b', 's3://bucket/../a', 's3://bucket:9000/a']
    .concat('s3://me:hush@bucket/a', 's3://me:hush/hush@bucket/a', 's3://bucket/a?token=hush')
    .map((location) => [location, 'not of the form s3://bucket/prefix']),
])('the location %j is refused', async (location, problem) => {
  const message = await refusalOf(() => openStore(location, { s3 }));
  expect(message).toContain(problem);
  expect(message).not.toContain('hush');
});

test.each([
  ['endpoint', 'AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL'],
  ['accessKeyId', 'AWS_ACCESS_KEY_ID'],
  ['secretAccessKey', 'AWS_SECRET_ACCESS_KEY'],
])('a missing %s is refused', async (name, variable) => {
  expect(await refusalOf(() => openStore('s3://bucket/a', { s3: { ...s3, [name]: undefined } }))).toBe(
    `s3://bucket/a has no ${name}. Set the S3 option ${name} or the environment variable ${variable}.`,
  );
});

test.each([
  ['endpoint', '127.0.0.1:1/hush'],
  ['endpoint', 'ftp://127.0.0.1/hush'],
  ['endpoint', 'http://me:hush@127.0.0.1:1'],
  ['endpoint', 'http://127.0.0.1:1/?hush'],
  ['endpoint', 'http://127.0.0.1:hush'],
  ['secretAccessKey', 'hush\n'],
  ['sessionToken', 'hush…'],
])('the %s %j is refused, and not shown', async (name, value) => {
  const message = await refusalOf(() => openStore('s3://bucket', { s3: { ...s3, [name]: value } }));
  expect(message).toContain(`Check the S3 option ${name}`);
  expect(message).not.toContain('hush');
});

test('settings come from the options, then from the environment', async () => {
  const { s3, seen } = await mockS3(reply(204));
  const sent = async (options = {}) => {
    await openStore('s3://bucket', { s3: options }).remove('a');
    const { url, headers } = seen.at(-1)!;
    const [, id, region] = /Credential=(.*?)\/\d+\/(.*?)\//.exec(headers.authorization!)!;
    return [url, id, region, headers['x-amz-security-token']];
  };
  setEnvironment({
    AWS_ENDPOINT_URL_S3: '',
    AWS_ENDPOINT_URL: `${s3.endpoint}/any/`,
    AWS_ACCESS_KEY_ID: 'env-id',
    AWS_SECRET_ACCESS_KEY: 'env-secret',
  });
  expect(await sent()).toEqual(['/any/bucket/a', 'env-id', 'us-east-1', undefined]);
  setEnvironment({
    AWS_ENDPOINT_URL_S3: `${s3.endpoint}/s3`,
    AWS_REGION: 'env-region',
    AWS_SESSION_TOKEN: 'env-token',
  });
  expect(await sent()).toEqual(['/s3/bucket/a', 'env-id', 'env-region', 'env-token']);
  expect(await sent(s3)).toEqual(['/bucket/a', 'dummy-id', 'dummy-region', KEYS.sessionToken]);
  expect(await sent({ ...s3, sessionToken: undefined })).toEqual(['/bucket/a', 'dummy-id', 'dummy-region', undefined]);
});

test('the signal reaches an S3 store', async () => {
  const { s3, seen } = await mockS3(reply(200));
  const signal = AbortSignal.abort(new Error('stopped'));
  await expect(openStore('s3://bucket', { s3, signal }).has('a')).rejects.toBe(signal.reason);
  expect(seen).toEqual([]);
});
