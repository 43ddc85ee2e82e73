import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { MillraceError } from '../base/errors.js';
import { FolderStore } from './folder.js';
import { S3Store, type S3StoreOptions } from './s3/store.js';
import type { ObjectStore } from './store.js';

const CHOICES = 'Give the path of a folder, a file:// URL or s3://bucket/prefix.';

/** Touches neither disk nor network. A relative path starts at the working folder. */
export function openStore(location: string, options: S3StoreOptions): ObjectStore {
  if (location === '') throw new MillraceError(`The location is empty. ${CHOICES}`);
  // One letter is a Windows drive. One slash is how Hadoop spells a URL with no host.
  const scheme = /^([a-z][a-z\d+.-]+):\//i.exec(location)?.[1]?.toLowerCase();
  if (scheme === undefined) return new FolderStore(resolve(location));
  if (scheme === 'file') return new FolderStore(pathOf(location));
  if (scheme === 's3' || scheme === 's3a') return new S3Store(location, options);
  // The rest of the location is not shown, as it may hold a password.
  throw new MillraceError(`Millrace cannot keep files at ${scheme}:// locations. ${CHOICES}`);
}

function pathOf(url: string): string {
  try {
    if (!/[?#]/.test(url)) return fileURLToPath(url);
  } catch {}
  throw new MillraceError(`${url} is not the URL of a local folder. Write it as file:///path, or give a plain path.`);
}
