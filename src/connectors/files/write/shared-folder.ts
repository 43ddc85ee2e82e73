/** Proves that the workers of a cluster see one folder. Otherwise a restart would not find the files it has to commit. */
import { existsSync, rmSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MillraceError } from '../../../base/errors.js';
import type { ConnectorContext } from '../../../contracts/connector.js';
import type { HostContext } from '../../../contracts/internal/host.js';
import { hiddenPrefix, makeFolder } from './folder.js';

/** On the first worker, before any writer opens. The empty marker stays until the attempt ends. */
export async function leaveMarker(dir: string, context: ConnectorContext): Promise<void> {
  const marker = await markerIn(dir, context);
  if (marker === undefined) return;
  await makeFolder(dir);
  await writeFile(marker, '');
  context.signal.addEventListener('abort', () => {
    try {
      rmSync(marker);
    } catch {
      // The next start removes it with the other leftovers.
    }
  });
}

export async function requireMarker(dir: string, context: ConnectorContext): Promise<void> {
  const marker = await markerIn(dir, context);
  if (marker === undefined || existsSync(marker)) return;
  throw new MillraceError(
    `The TaskManagers do not share the folder ${dir}, so a restart would lose output. Give files() a folder that ` +
      'each has mounted at the same path, or s3://bucket/prefix.',
  );
}

async function markerIn(dir: string, context: ConnectorContext): Promise<string | undefined> {
  const attempt = await (context as HostContext).cluster?.attemptName();
  return attempt && join(dir, `${hiddenPrefix(context)}${attempt}.marker`);
}
