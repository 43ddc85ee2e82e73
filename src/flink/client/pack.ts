/** Makes the jar that Flink runs: the bridge's classes, and an archive that each slot unpacks. */
import { createReadStream, createWriteStream } from 'node:fs';
import { cp, mkdir, realpath, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { createGzip } from 'node:zlib';
import { unlessCode } from '../../base/disk.js';
import { MillraceError } from '../../base/errors.js';
import { encodeValue } from '../../data/stored/value.js';
import { FILES_FOLDER, SUBMISSION_FILE, type Submission } from '../submission.js';
import { Dependencies } from './dependencies.js';
import { runProgram } from './programs.js';

/** The build may put this code in any folder that is directly under `dist/`. */
const DIST = dirname(dirname(fileURLToPath(import.meta.url)));
/** The slots' program, within the archive. */
export const SLOT_SCRIPT = join(FILES_FOLDER, DIST, 'flink/slot-process.js');

export interface Packing {
  readonly submission: Submission;
  /** The folder of the bridge's classes. */
  readonly classes: string;
  /** Files and folders that the job needs and does not import. */
  readonly include: readonly string[];
}

/** Works in the empty folder `scratch`, and resolves with the jar's path there. */
export async function packJob({ submission, classes, include }: Packing, scratch: string): Promise<string> {
  const needs = new Dependencies(submission.jobPath, DIST);
  for (const path of include) {
    const missing = (): never => {
      throw new MillraceError(`\`include\` names ${path}, which does not exist.`);
    };
    needs.addModule(await realpath(path).catch(missing));
  }
  // Each file keeps its whole path, so that every import finds there what it finds here.
  const contents = join(scratch, 'contents');
  const placeOf = (path: string): string => join(contents, FILES_FOLDER, path);
  const filter = (path: string): boolean => !/\.d\.[cm]?ts$|\.map$/.test(path);
  for (const path of needs.paths) await cp(path, placeOf(path), { recursive: true, dereference: true, filter });
  for (const [link, target] of needs.links) {
    await mkdir(dirname(placeOf(link)), { recursive: true });
    await unlessCode(['EEXIST'], symlink(relative(dirname(link), target), placeOf(link)));
  }
  await writeFile(join(contents, SUBMISSION_FILE), encodeValue(submission));

  const [plain, jar] = [join(scratch, 'app.tar'), join(scratch, 'millrace.jar')];
  await runProgram('tar', ['-cf', plain, '-C', contents, FILES_FOLDER, SUBMISSION_FILE], 'pack the job');
  await pipeline(createReadStream(plain), createGzip({ level: 1 }), createWriteStream(join(scratch, 'app.tgz')));
  const entries = ['-C', classes, '.', '-C', scratch, 'app.tgz'];
  await runProgram('jar', ['-c', '-0', '-f', jar, ...entries], 'pack the job');
  return jar;
}
