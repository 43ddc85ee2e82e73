/**
 * Of the client, only its connections and its encodings of requests are used. Its producer and consumer retry by
 * themselves and hide which step failed, which the commit protocol has to know.
 */
import type * as client from '@platformatic/kafka';
import { MillraceError } from '../../base/errors.js';
import { importPeer } from '../peer.js';

export type Client = typeof client;

let loaded: Promise<Client> | undefined;

export function loadClient(): Promise<Client> {
  checkNode(process.versions.node);
  loaded ??= importPeer('millrace/kafka', '@platformatic/kafka@2.15.0', () => import('@platformatic/kafka'));
  return loaded;
}

export function checkNode(version: string): void {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  if (major > 22 || (major === 22 && minor >= 22)) return;
  throw new MillraceError(
    `millrace/kafka needs Node 22.22 or later, because its client does, and this is Node ${version}. Run the job on a newer Node.`,
  );
}
