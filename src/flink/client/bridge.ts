/** Compiles `Bridge.java` against the user's own Flink, which also checks the internal APIs that it uses. */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { unlessCode } from '../../base/disk.js';
import { MillraceError } from '../../base/errors.js';
import { runProgram } from './programs.js';

/** The build may put this code in any folder that is directly under `dist/`. */
const SOURCE = fileURLToPath(new URL('../flink/Bridge.java', import.meta.url));
const TESTED_VERSION = '2.2';

/** `subject` is what has that version. */
export function checkVersion(subject: string, version: string): void {
  if (version.startsWith(`${TESTED_VERSION}.`)) return;
  throw new MillraceError(
    `${subject} is Flink ${version}, and this release of Millrace is tested only with Flink ${TESTED_VERSION}. It uses ` +
      'parts of Flink that change between versions, so use that one.',
  );
}

/** Resolves with the folder of the classes, which is kept for the next time. */
export async function compiledBridge(flinkHome: string): Promise<string> {
  const lib = join(flinkHome, 'lib');
  const names = await readdir(lib).catch(() => []);
  const [jar, version] = names.flatMap((name) => /^flink-dist(?:_[\d.]+)?-(.+)\.jar$/.exec(name) ?? []);
  if (jar === undefined) {
    throw new MillraceError(`${lib} has no flink-dist jar. Give --flink-home, or FLINK_HOME, the folder of a Flink.`);
  }
  checkVersion(flinkHome, version!);
  const digest = createHash('sha256')
    .update(await readFile(SOURCE))
    .digest('hex');
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'millrace');
  const classes = join(cache, `bridge-${version}-${digest.slice(0, 16)}`);
  if (existsSync(classes)) return classes;

  await mkdir(cache, { recursive: true });
  const draft = await mkdtemp(`${classes}-`);
  try {
    const flags = ['--release', '11', '-proc:none', '-cp', join(lib, jar), '-d', draft];
    await runProgram('javac', [...flags, SOURCE], 'compile the bridge to Flink');
    // Another submit may have been quicker.
    await unlessCode(['ENOTEMPTY', 'EEXIST'], rename(draft, classes));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return classes;
}
