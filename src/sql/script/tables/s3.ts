/** The options by which a table reaches its bucket. */
import type { S3Options } from '../../../objects/s3/settings.js';
import type { Options } from '../options.js';

const S3 = {
  endpoint: 's3.endpoint',
  region: 's3.region',
  accessKeyId: 's3.access-key',
  secretAccessKey: 's3.secret-key',
};
export const S3_OPTIONS = Object.values(S3);

export function accessOf(options: Options): { s3: S3Options } {
  const given = Object.entries(S3).flatMap(([name, key]) => (options.text(key) ? [[name, options.text(key)]] : []));
  return { s3: Object.fromEntries(given) };
}
