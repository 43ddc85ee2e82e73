import { createHash, getFips, subtle } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';

/** Checkpoints are uploaded on the host's own thread, which a slice holds up for about 2 ms. */
const SLICE_BYTES = 2 ** 20;

/**
 * The headers by which a service refuses bytes that were damaged on the way. A bucket with Object Lock takes no upload
 * without a checksum, and Content-MD5 is the one that every service knows. Node has no MD5 in FIPS mode.
 */
export async function digestsOf(body: Uint8Array | undefined): Promise<Record<string, string>> {
  // This digest blocks no thread, but refuses shared memory.
  const [sha256, md5] = await Promise.all([
    subtle.digest('SHA-256', new Uint8Array(body ?? [])),
    body === undefined || getFips() ? undefined : md5Of(body),
  ]);
  return { 'x-amz-content-sha256': Buffer.from(sha256).toString('hex'), ...(md5 && { 'content-md5': md5 }) };
}

async function md5Of(body: Uint8Array): Promise<string> {
  const hash = createHash('md5');
  for (let at = 0; at < body.length; at += SLICE_BYTES) {
    if (at > 0) await setImmediate();
    hash.update(body.subarray(at, at + SLICE_BYTES));
  }
  return hash.digest('base64');
}
