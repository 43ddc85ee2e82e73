/** A sink's folder, and the hidden files in it. Each is named `.RUN-STEP-*.pending`. */
import { createHash, randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { cannotWrite, syncFolder, unlessCode } from '../../../base/disk.js';
import { MillraceError } from '../../../base/errors.js';
import type { ConnectorContext } from '../../../contracts/connector.js';
import type { HostContext } from '../../../contracts/internal/host.js';

/** A step's id is any text, so only its hash enters a name. */
export function hiddenPrefix({ run, step }: ConnectorContext): string {
  return `.${run}-${createHash('sha256').update(step, 'utf16le').digest('hex').slice(0, 16)}-`;
}

/** It keeps every name unique, even when a run uses a checkpoint number twice. */
export function randomId(): string {
  return randomBytes(8).toString('hex');
}

export async function removeLeftovers(dir: string, context: ConnectorContext): Promise<void> {
  const prefix = hiddenPrefix(context);
  const names = ((await unlessMissing(readdir(dir))) ?? []).filter((name) => name.startsWith(prefix));
  await removeListed(names, context, (name) => rm(join(dir, name), { force: true }));
}

/** A claim that still holds after the listing shows that none of these files is a later attempt's. */
export async function removeListed(
  names: readonly string[],
  context: ConnectorContext,
  remove: (name: string) => Promise<void>,
): Promise<void> {
  await (context as HostContext).cluster?.checkClaim();
  for (const name of names) await remove(name);
}

export async function makeFolder(dir: string): Promise<void> {
  const firstMade = mkdirSync(dir, { recursive: true });
  if (firstMade === undefined) return;
  for (let made = dir; made.length >= firstMade.length; made = dirname(made)) await syncFolder(dirname(made));
}

export function unlessMissing<Result>(action: Promise<Result>): Promise<Result | undefined> {
  return unlessCode(['ENOENT'], action);
}

export async function inFolder<Result>(dir: string, action: () => Promise<Result>): Promise<Result> {
  try {
    return await action();
  } catch (error) {
    throw error instanceof MillraceError ? error : cannotWrite('results', dir, error);
  }
}
