/** Makes a fault happen, on the thread that has reached its moment. */
import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import type { Kind } from '../faults.js';
import { BALLAST_FILE } from '../life.js';
import { life, note, shared } from './shared.js';

/** Returns the milliseconds by which to hold up the call. */
export function strike(kind: Kind): number {
  note({ is: 'struck' });
  if (kind === 'full-disk') fillDisk();
  shared.set('hasStruck', 1);
  if (kind === 'kill' || kind === 'power-cut') killProcess();
  // In a worker, this ends the thread alone.
  if (kind === 'worker-death') process.exit(1);
  if (kind === 'failing-storage') throw systemError('EIO', 'injected i/o error');
  return kind === 'slow-storage' ? life.lastsMs : 0;
}

export function killProcess(): void {
  process.kill(process.pid, 'SIGKILL');
}

export function systemError(code: string, message: string): Error {
  return Object.assign(new Error(`${code}: ${message}`), { code });
}

export function isNoSpace(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'ENOSPC';
}

function fillDisk(): void {
  if (!life.isDiskPrivate) return void shared.set('isDiskFull', 1);
  const fd = openSync(BALLAST_FILE, 'w');
  const chunk = new Uint8Array(2 ** 20);
  try {
    for (;;) writeSync(fd, chunk);
  } catch (error) {
    if (!isNoSpace(error)) throw error;
  } finally {
    closeSync(fd);
  }
}

export function freeDisk(): void {
  shared.set('isDiskFull', 0);
  rmSync(BALLAST_FILE, { force: true });
}
