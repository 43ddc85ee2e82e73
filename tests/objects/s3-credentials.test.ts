/** Each provider is pointed at a mock on loopback. `harness/no-cloud.ts` has shut off the others. */
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterEach, describe, expect, test, vi } from 'vitest';
import type { S3Options } from '../../src/objects/s3/settings.js';
import { S3Store } from '../../src/objects/s3/store.js';
import { folderWith } from '../harness/child.js';
import { errorOf, refusalOf } from './contract.js';
import { assumedKeys, issued, ROLE, roleKeys, tokenFault } from './mock-roles.js';
import { type Answer, fault, hangUp, KEYS, mockS3, reply, type Seen } from './mock-s3.js';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

const idOf = ({ headers }: Seen) => /Credential=(.*?)\//.exec(headers.authorization!)![1];
const fileWith = (text: string) => join(folderWith({ file: text }), 'file');
const profileOf = (name: string, id: string) => `[${name}]\naws_access_key_id=${id}\naws_secret_access_key=dummy\n`;

/** A thread shares its credentials by region, so each test has one of its own. */
async function bucketOn(answers: Answer[] = [reply(204)], options: S3Options = {}) {
  const { s3, seen } = await mockS3(...answers);
  const region = `dummy-${randomUUID()}`;
  const open = () => new S3Store('s3://bucket', { s3: { endpoint: s3.endpoint, region, ...options } });
  const signer = async () => {
    await open().remove('a');
    return idOf(seen.at(-1)!);
  };
  return { seen, open, signer };
}

async function containerRole(...answers: Answer[]) {
  const { s3, seen } = await mockS3(...answers);
  vi.stubEnv('AWS_CONTAINER_CREDENTIALS_FULL_URI', `${s3.endpoint}/keys`);
  vi.stubEnv('AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE', fileWith('dummy-pass'));
  return seen;
}

async function instanceRole(...answers: Answer[]) {
  const { s3, seen } = await mockS3(...answers.flatMap((keys) => [reply(200, 'dummy-pass'), reply(200, 'role'), keys]));
  vi.stubEnv('AWS_EC2_METADATA_SERVICE_ENDPOINT', s3.endpoint);
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'false');
  return seen;
}

async function tokenService(...answers: Answer[]) {
  const { s3, seen } = await mockS3(...answers);
  vi.stubEnv('AWS_ENDPOINT_URL_STS', s3.endpoint);
  return seen;
}

function webIdentity(...answers: Answer[]) {
  vi.stubEnv('AWS_WEB_IDENTITY_TOKEN_FILE', fileWith('dummy-pass'));
  vi.stubEnv('AWS_ROLE_ARN', ROLE);
  return tokenService(...answers);
}

function profileWithRole(...answers: Answer[]) {
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', fileWith(profileOf('base', 'dummy-pass')));
  vi.stubEnv('AWS_CONFIG_FILE', fileWith(`[profile writer]\nrole_arn=${ROLE}\nsource_profile=base\n`));
  vi.stubEnv('AWS_PROFILE', 'writer');
  return tokenService(...answers);
}

describe.each([
  ["a container's role", containerRole, roleKeys],
  ["an instance's role", instanceRole, roleKeys],
  ['a web identity', webIdentity, assumedKeys],
  ['a profile that assumes a role', profileWithRole, assumedKeys],
])('the keys of %s', (_, provide, answer) => {
  test('are fetched once for many stores, and renewed without a failed request', async () => {
    const asked = await provide(answer(issued('first')), answer(issued('second')));
    const { signer, seen } = await bucketOn();
    expect(await Promise.all([signer(), signer(), signer()])).toEqual(Array(3).fill('first-id'));
    expect(await signer()).toBe('first-id');
    expect(seen[0]!.headers['x-amz-security-token']).toBe('first-token');
    expect(JSON.stringify(asked.at(-1))).toContain('dummy-pass');
    vi.setSystemTime(Date.now() + 3_590_000);
    expect(await signer()).toBe('second-id');
    expect(seen).toHaveLength(5);
  });

  test('are replaced when the service calls them expired, and show in no error', async () => {
    await provide(answer(issued('first')), answer(issued('second')));
    const echo = 'first-secret first-token second-id second-secret second-token';
    const { open, seen } = await bucketOn([fault(400, 'ExpiredToken'), fault(403, 'AccessDenied', echo)]);
    const store = open();
    const error = await errorOf(() => store.remove('a'));
    expect(seen.map(idOf)).toEqual(['first-id', 'second-id']);
    expect(error.message).toContain('AccessDenied');
    expect(inspect([error, store], { depth: null, showHidden: true })).not.toMatch(/(first|second)-(id|secret|token)/);
  });
});

test('keys past their time are replaced whatever the service calls them', async () => {
  await containerRole(roleKeys(issued('first', -1)), roleKeys(issued('second')));
  expect(await (await bucketOn([fault(403, 'InvalidAccessKeyId'), reply(204)])).signer()).toBe('second-id');
});

test('a file of credentials that another tool has renewed is read again', async () => {
  const file = fileWith(profileOf('default', 'old'));
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', file);
  const { signer } = await bucketOn([reply(204), fault(400, 'ExpiredToken'), reply(204)]);
  expect(await signer()).toBe('old');
  writeFileSync(file, profileOf('default', 'new'));
  expect(await signer()).toBe('new');
});

test("the options come first, then the environment's keys, then its profile", async () => {
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', fileWith(['default', 'a', 'b'].map((id) => profileOf(id, id)).join('')));
  const signer = async (options?: S3Options) => (await bucketOn(undefined, options)).signer();
  expect(await signer()).toBe('default');
  vi.stubEnv('AWS_PROFILE', 'a');
  expect(await signer()).toBe('a');
  vi.stubEnv('AWS_ACCESS_KEY_ID', 'env');
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'dummy');
  expect(await signer()).toBe('env');
  expect(await signer({ profile: 'b' })).toBe('b');
  expect(await signer(KEYS)).toBe(KEYS.accessKeyId);
  expect(await refusalOf(() => signer({ ...KEYS, profile: 'b' }))).toContain('is given beside keys');
});

describe('a provider that is away', () => {
  test("is waited for, if it is a container's agent", async () => {
    await containerRole(...Array(4).fill(hangUp), roleKeys(issued('late')));
    expect(await (await bucketOn()).signer()).toBe('late-id');
  });

  test('is waited for, if it has answered before', async () => {
    await instanceRole(roleKeys(issued('first')), reply(500), reply(500), roleKeys(issued('second')));
    const { signer } = await bucketOn([fault(400, 'ExpiredToken'), reply(204)]);
    expect(await signer()).toBe('second-id');
  });

  test.each([tokenFault(503, 'ServiceUnavailable'), tokenFault(400, 'Throttling'), hangUp])(
    'is an outage, if it is the token service: %#',
    async (answer) => {
      await webIdentity(answer);
      const error = await errorOf((await bucketOn(undefined, { retryFor: '0ms' })).signer);
      expect(error.message).toMatch(/has been failing for 0 ms \(no credentials came/);
    },
  );
});

describe('a mistake is refused at once, and sends nothing to the bucket:', () => {
  async function refusal(options?: S3Options) {
    const { signer, seen } = await bucketOn(undefined, { retryFor: '1h', ...options });
    const { message } = await errorOf(signer);
    expect(seen).toEqual([]);
    return message;
  }

  test('no credentials at all', async () => {
    expect(await refusal()).toContain('There are no credentials for S3. Set AWS_ACCESS_KEY_ID');
  });

  test("a misspelt profile, which does not give way to the machine's role", async () => {
    const asked = await containerRole(roleKeys(issued('role')));
    expect(await refusal({ profile: 'writre' })).toContain('Check the profile writre');
    expect(asked).toEqual([]);
  });

  test('a role that may not be assumed', async () => {
    await webIdentity(tokenFault(403, 'AccessDenied'));
    expect(await refusal()).toContain('Cannot get credentials for S3 (No: AccessDenied)');
  });

  test('a credential_process that fails, whose command and output may hold a secret', async () => {
    const command = `"${process.execPath}" -e "throw process.argv[1]" dummy-secret`;
    vi.stubEnv('AWS_CONFIG_FILE', fileWith(`[profile vault]\ncredential_process=${command}\n`));
    const error = await errorOf((await bucketOn(undefined, { profile: 'vault' })).signer);
    expect(inspect(error)).not.toContain('dummy-secret');
    expect(error.message).toMatch(/credential_process has failed.*Check the profile vault/);
  });

  test('a missing token file', async () => {
    await webIdentity(hangUp);
    vi.stubEnv('AWS_WEB_IDENTITY_TOKEN_FILE', join(folderWith(), 'missing'));
    expect(await refusal()).toContain('ENOENT');
  });
});
