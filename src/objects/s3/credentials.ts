/** The keys that sign requests: fixed ones, or those of a profile or a role, which AWS's own providers renew. */

import { redacted } from '../../base/async/outage-retry.js';
import { within } from '../../base/async/within.js';
import { MillraceError } from '../../base/errors.js';
import type { Provider } from './aws-providers.js';
import type { Keys, S3Settings } from './settings.js';

export interface Credentials {
  /** Throws a `MillraceError` if the set-up is at fault, and any other error if another attempt may succeed. */
  current(): Promise<Keys>;
  /** Is told of keys that have expired. Returns whether `current` may give others. */
  discard(keys: Keys): boolean;
}

const PROVIDER_TIMEOUT_MS = 20_000;
const MAX_SHARED = 64;
/** A job opens many stores, and their thread asks for keys only once. */
const shared = new Map<string, RenewedCredentials>();

const NONE_FOUND = 'Could not load credentials from any providers';
/** The token service gives these with a status of 400. */
const PASSING = /^(?:Throttling|IDPCommunicationError|RequestLimitExceeded)/;

export function credentialsOf(settings: S3Settings): Credentials {
  const { keys, profile, region, proxy } = settings;
  if (keys !== undefined) return { current: async () => keys, discard: () => false };
  const name = JSON.stringify([profile, region, proxy]);
  if (!shared.has(name)) {
    if (shared.size === MAX_SHARED) shared.clear();
    shared.set(name, new RenewedCredentials(settings));
  }
  return shared.get(name)!;
}

class RenewedCredentials implements Credentials {
  private provider: Promise<Provider> | undefined;
  private latest: Keys | undefined;

  constructor(private readonly settings: S3Settings) {}

  async current(): Promise<Keys> {
    this.provider ??= import('./aws-providers.js').then(({ providerFor }) => providerFor(this.settings));
    const provider = await this.provider;
    const keys = await within(PROVIDER_TIMEOUT_MS, provider()).catch((error: Error) => {
      // A provider remembers its failure, and the files that it has read.
      this.provider = undefined;
      throw this.failureOf(error);
    });
    if (keys === undefined) throw new Error(`no credentials came within ${PROVIDER_TIMEOUT_MS} ms`);
    this.latest = keys;
    return keys;
  }

  /** A new provider reads the files again, and does not wait out the pause that follows a failed renewal. */
  discard({ accessKeyId }: Keys): boolean {
    if (accessKeyId === this.latest?.accessKeyId) this.provider = undefined;
    return true;
  }

  private failureOf(error: Error & { $metadata?: { httpStatusCode?: number } }): Error {
    const isNoneFound = error.message === NONE_FOUND;
    const problem = problemOf(error);
    if (this.mayPass(error, isNoneFound)) return new Error(`no credentials came: ${problem}`);
    const { profile } = this.settings;
    const whose = profile === undefined ? 'the role or the default profile' : `the profile ${profile}`;
    const message = isNoneFound
      ? 'There are no credentials for S3. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or the S3 ' +
        'options for them, or give this machine or container a role.'
      : `Cannot get credentials for S3 (${problem}). Check ${whose}.`;
    // The cause lets a job restart. A silent metadata service looks the same as a machine that has none.
    return new MillraceError(message, {}, { cause: new Error(problem) });
  }

  private mayPass({ name, $metadata }: Error & { $metadata?: { httpStatusCode?: number } }, isNoneFound: boolean) {
    // Only a call to the token service has this.
    if ($metadata !== undefined) {
      const { httpStatusCode: status = 500 } = $metadata;
      return status >= 500 || status === 429 || PASSING.test(name);
    }
    const { AWS_CONTAINER_CREDENTIALS_FULL_URI: full, AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: relative } = process.env;
    return this.latest !== undefined || (isNoneFound && Boolean(full || relative));
  }
}

function problemOf({ message }: Error): string {
  if (message === NONE_FOUND) return 'no role answers';
  // The rest of this message is the command line and what it printed, and either may hold a secret.
  if (message.startsWith('Command failed')) return 'its credential_process has failed; run that by hand to see why';
  return redacted(message, []);
}
