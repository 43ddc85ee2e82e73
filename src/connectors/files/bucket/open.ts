import type { ConnectorContext } from '../../../contracts/connector.js';
import type { S3Options } from '../../../objects/s3/settings.js';
import type { S3Store } from '../../../objects/s3/store.js';

export interface S3Option {
  /** How to reach the service, for an `s3://` path. What is left out is read from the environment. */
  s3?: S3Options;
}

/** A job that uses no bucket does not load the client. */
export async function openBucket(
  location: string,
  s3: S3Options | undefined,
  { signal }: ConnectorContext,
): Promise<S3Store> {
  const { S3Store } = await import('../../../objects/s3/store.js');
  return new S3Store(location, { s3, signal });
}
