/**
 * Of the client, only its connections and its encodings of requests are used. Its producer and consumer retry by
 * themselves and hide which step failed, which the commit protocol has to know.
 */
import type * as client from '@platformatic/kafka';
import { MillraceError } from '../../base/errors.js';
import { importPeer } from '../peer.js';
import { AFTER_CHECKSUM } from './batch-layout.js';

export type Client = typeof client;

const COPIED_BYTES = 1024;

let loaded: Promise<Client> | undefined;

export function loadClient(): Promise<Client> {
  checkNode(process.versions.node);
  loaded ??= importPeer('millrace/kafka', '@platformatic/kafka@2.15.0', () => import('@platformatic/kafka'));
  return loaded;
}

/** The CRC-32C of a record batch. The client would copy a plain buffer first. */
export function checksumOf({ crc32c, Writer }: Client, batch: Buffer): number {
  const covered = batch.subarray(AFTER_CHECKSUM);
  return crc32c(covered.length < COPIED_BYTES ? covered : Writer.create().append(covered).dynamicBuffer);
}

export function checkNode(version: string): void {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  if (major > 22 || (major === 22 && minor >= 22)) return;
  throw new MillraceError(
    `millrace/kafka needs Node 22.22 or later, because its client does, and this is Node ${version}. Run the job on a newer Node.`,
  );
}
