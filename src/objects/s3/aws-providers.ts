/**
 * The only module that imports AWS's SDK, and it is loaded only where no keys are given. The build copies what it
 * uses into the package: see `bundle.js`.
 */
import { fromIni } from '@aws-sdk/credential-provider-ini';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { agentFor } from './agents.js';
import type { Keys, S3Settings } from './settings.js';

/** It keeps its keys, and renews them some minutes before they expire. */
export type Provider = () => Promise<Keys>;

const ignore = (): void => {};
/** Without a logger, the SDK prints to the console. A renewal that keeps failing shows as an outage. */
const logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

export function providerFor({ profile, region, proxy }: S3Settings): Provider {
  const agents = proxy && { httpAgent: agentFor('http:', proxy), httpsAgent: agentFor('https:', proxy) };
  const clientConfig = agents ? { requestHandler: agents } : {};
  const parentClientConfig = { ...clientConfig, region };
  const init = { logger, clientConfig, parentClientConfig, ignoreCache: true, maxRetries: 1 };
  // The whole chain would pass over a misspelt profile, and go on to act as the machine's role.
  return profile === undefined ? defaultProvider(init) : fromIni({ ...init, profile });
}
