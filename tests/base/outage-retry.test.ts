import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { outlasting } from '../../src/base/async/outage-retry.js';
import { importPeer } from '../../src/connectors/peer.js';

const service = { name: 'the service', retryForMs: 0, secrets: () => ['dummy/secret'], adviceOn: () => undefined };

test("an outage's error has a cause, and neither shows a secret", async () => {
  const failure = Object.assign(new Error('dummy/secret or dummy%2Fsecret\nis wrong'), { password: 'dummy/secret' });
  const error = await outlasting(service, 'write', new AbortController().signal, () => Promise.reject(failure)).catch(
    (thrown) => thrown,
  );
  expect(error.cause.message).toBe('*** or *** is wrong');
  expect(inspect(error, { depth: null })).not.toContain('dummy');
});

test("a missing client gives the install command, and a client's own missing package does not", async () => {
  const missing = (name: string) => () =>
    Promise.reject(
      Object.assign(new Error(`Cannot find package '${name}' imported from x`), { code: 'ERR_MODULE_NOT_FOUND' }),
    );
  await expect(importPeer('It', '@a/b@1.2', missing('@a/b'))).rejects.toThrow(
    'needs the package @a/b. Install it with: npm install @a/b@1.2',
  );
  await expect(importPeer('It', '@a/b@1.2', missing('c'))).rejects.toThrow("Cannot find package 'c'");
});
