import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { MillraceError } from '../../base/errors.js';

const JDK = 'Install a JDK of version 11 or later, and put it on the PATH or name it in JAVA_HOME.';

/** Runs one of the programs that packing a job needs. `task` ends the sentence "... is needed to". */
export async function runProgram(name: 'javac' | 'jar' | 'tar', args: readonly string[], task: string): Promise<void> {
  const { JAVA_HOME } = process.env;
  const program = name !== 'tar' && JAVA_HOME ? join(JAVA_HOME, 'bin', name) : name;
  try {
    await promisify(execFile)(program, args);
  } catch (error) {
    const { code, stderr } = error as NodeJS.ErrnoException & { stderr?: string };
    if (code !== 'ENOENT') throw new MillraceError(`${program} could not ${task}.\n${stderr?.trim() || code}`);
    throw new MillraceError(
      `${program} is needed to ${task}, and was not found. ${name === 'tar' ? 'Install it.' : JDK}`,
    );
  }
}
