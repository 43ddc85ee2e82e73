/** A small file system that only this campaign sees, and so may fill. */
import { spawnSync } from 'node:child_process';

const MOUNT = 'mount -t tmpfs -o size=128m tmpfs "$0"';

/** Undefined if the system lets this user mount one at `dir`. */
export function whyNoPrivateDisk(dir: string): string | undefined {
  const { status, error, stderr } = spawnSync('unshare', ['-rm', 'sh', '-c', MOUNT, dir], { encoding: 'utf8' });
  return status === 0 ? undefined : (error?.message ?? stderr.trim());
}

/** Returns the command's exit code. The disk goes when the command ends. */
export function runWithPrivateDisk(dir: string, command: readonly string[], env: NodeJS.ProcessEnv): number {
  const args = ['-rm', 'sh', '-c', `${MOUNT} && exec "$@"`, dir, ...command];
  return spawnSync('unshare', args, { env, stdio: 'inherit' }).status ?? 1;
}
