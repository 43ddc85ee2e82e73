/** The program of the DuckDB process. It ends when its worker lets go of it, or dies. */
import { mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { syncFolder, unlessCode } from '../../base/disk.js';
import { MillraceError } from '../../base/errors.js';
import { importPeer } from '../peer.js';
import type { Answer, Request } from './process.js';

const MAGIC = { at: 8, text: 'DUCK' };

let instance: DuckDBInstance | undefined;
let connection: DuckDBConnection | undefined;

/** DuckDB opens some other files as a database in memory, where commits would be lost, or through an extension. */
async function isThere(path: string): Promise<boolean> {
  const file = await unlessCode(['ENOENT'], open(path));
  if (!file) return false;
  const { buffer, bytesRead } = await file
    .read(Buffer.alloc(MAGIC.text.length), { position: MAGIC.at })
    .finally(() => file.close());
  if (buffer.toString('latin1') === MAGIC.text) return true;
  // Another process may be creating it.
  if (bytesRead === 0) throw new Error('IO Error: The file has no header');
  throw new MillraceError(`${path} is not a DuckDB database. Mend \`path\`.`);
}

async function openFile({ path, access }: Request & { kind: 'open' }): Promise<void> {
  const { DuckDBInstance } = await importPeer('duckdb()', '@duckdb/node-api', () => import('@duckdb/node-api'));
  const isNew = !(await isThere(path));
  if (isNew && access !== 'create') {
    throw new MillraceError(`There is no file ${path}. Mend \`path\`, or give \`create\` and start the job again.`);
  }
  if (isNew) await mkdir(dirname(path), { recursive: true });
  instance = await DuckDBInstance.create(path, {
    access_mode: access === 'read' ? 'READ_ONLY' : 'READ_WRITE',
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    // The default is a format that no 1.x release opens. A file that exists keeps the one that it has.
    ...(isNew && { storage_compatibility_version: 'v1.0.0' }),
  });
  connection = await instance.connect();
  if (isNew) await syncFolder(dirname(path));
}

function closeFile(): void {
  const held = [connection, instance];
  connection = instance = undefined;
  for (const each of held) each?.closeSync();
}

async function answer(request: Request): Promise<Answer> {
  try {
    if (request.kind === 'query') {
      const values = request.parameters.length === 0 ? undefined : [...request.parameters];
      return { rows: (await connection!.runAndReadAll(request.sql, values)).getRowObjectsJson() };
    }
    closeFile();
    if (request.kind === 'open') await openFile(request);
    return { rows: [] };
  } catch (error) {
    return { error: (error as Error).message, isForUser: error instanceof MillraceError };
  }
}

let answered: Promise<unknown> = Promise.resolve();
process.on('message', (request: Request) => {
  answered = answer(request).then((result) => process.send!(result, () => {}));
});
process.on('disconnect', () => void answered.then(closeFile));
