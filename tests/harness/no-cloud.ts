/**
 * Keeps tests away from the machine's own cloud account. Importing this replaces every setting that S3's credential
 * providers read, for this process and all that it starts. A test that needs a provider points it at its own mock.
 */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Nothing listens on this port. */
const NOWHERE = 'http://127.0.0.1:1';

// A process that a test has started keeps what the test gave it.
if (process.env.MILLRACE_TEST_NO_CLOUD === undefined) {
  for (const name of Object.keys(process.env)) if (/^(AWS|MILLRACE_S3)_/.test(name)) delete process.env[name];
  const folder = mkdtempSync(join(tmpdir(), 'no-cloud-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const [config, credentials] = [join(folder, 'config'), join(folder, 'credentials')];
  for (const file of [config, credentials]) writeFileSync(file, '');
  Object.assign(process.env, {
    MILLRACE_TEST_NO_CLOUD: '1',
    AWS_CONFIG_FILE: config,
    AWS_SHARED_CREDENTIALS_FILE: credentials,
    AWS_EC2_METADATA_DISABLED: 'true',
    // A profile with `credential_source` asks the metadata service even if it is disabled.
    AWS_EC2_METADATA_SERVICE_ENDPOINT: NOWHERE,
    AWS_ENDPOINT_URL_STS: NOWHERE,
    AWS_ENDPOINT_URL_SSO: NOWHERE,
    AWS_ENDPOINT_URL_SSO_OIDC: NOWHERE,
    AWS_ENDPOINT_URL_SIGNIN: NOWHERE,
  });
}
