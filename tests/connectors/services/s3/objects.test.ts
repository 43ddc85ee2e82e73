import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { openStore } from '../../../../src/objects/open.js';
import { Child, ROOT } from '../../../harness/child.js';
import { bytesOf, callsOn, refusalOf, testContract, textOf } from '../../../objects/contract.js';
import { environmentOf, freshPrefix } from './prefix.js';

const { s3 } = freshPrefix();

// SeaweedFS keeps the losers of a race waiting for seconds, so there is one round, and other tests run beside it.
describe.concurrent('the contract', () => {
  testContract({
    freshRoot: () => freshPrefix().location,
    open: (location) => openStore(location, { s3 }),
    raceRounds: 1,
  });
});

describe.each(['read', 'has', 'write', 'writeIfAbsent', 'remove', 'walk'])('%s', (method) => {
  test('is refused if the bucket is missing', async () => {
    const store = openStore('s3://no-such-bucket/table', { s3 });
    expect(await refusalOf(callsOn(store, 'a')[method]!)).toContain('The bucket does not exist');
  });

  test.each(['accessKeyId', 'secretAccessKey'])('is refused if the %s is wrong', async (name) => {
    const store = openStore(freshPrefix().location, { s3: { ...s3, [name]: 'dummy-wrong' } });
    const message = await refusalOf(callsOn(store, 'a')[method]!);
    expect(message).toContain('Check the access key');
    expect(message + inspect(store, { depth: null, showHidden: true })).not.toContain('dummy-');
  });
});

test('a large write with the wrong keys is a refusal too', async () => {
  const store = openStore(freshPrefix().location, { s3: { ...s3, secretAccessKey: 'dummy-wrong' } });
  expect(await refusalOf(() => store.write('large', new Uint8Array(32 * 2 ** 20)))).toContain('Check the access key');
});

test('s3a:// and the root of the bucket reach the same files', async () => {
  const { location } = freshPrefix();
  const [bucket, prefix] = location.slice('s3://'.length).split('/');
  await openStore(`s3a://${bucket}/${prefix}/`, { s3 }).write('a', bytesOf('same'));
  expect(textOf(await openStore(`s3://${bucket}`, { s3 }).read(`${prefix}/a`))).toBe('same');
});

test('a process with its settings in the environment writes a file and ends by itself', async () => {
  const prefix = freshPrefix();
  const program = `
    import { openStore } from './build/objects/open.js';
    await openStore(process.argv[1], {}).write('a', Buffer.from('from a child'));`;
  const command = [process.execPath, '--input-type=module', '-e', program, prefix.location];
  expect(await new Child(ROOT, command, environmentOf(prefix)).ended).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(textOf(await openStore(prefix.location, prefix).read('a'))).toBe('from a child');
});
