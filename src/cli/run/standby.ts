/** `--standby`, for `millrace run` and `millrace sql`. */

import type { Command } from 'commander';
import { standbyPhases } from '../../runtime/app-internals.js';
import type { Standby } from '../../runtime/standby/standby.js';
import type { App } from '../../runtime/start.js';
import { say } from '../print.js';

export function addStandbyFlag(command: Command): void {
  command.option('--standby', 'if another process has --dir, wait, and take over when it stops or dies');
}

/** False if the folder was free, so that the job already runs. */
export function isWaiting(standby: Standby): boolean {
  return typeof standbyPhases.get(standby)!() === 'string';
}

/** Resolves with the job once it runs here, or with undefined if `stop` has resolved before the folder was free. */
export async function takeOver(standby: Standby, stop: Promise<void>, isQuiet: boolean): Promise<App | undefined> {
  if (!isQuiet) say('Standing by: another process has the folder. This one takes over when that one stops or dies.');
  // The caller hears of a failure from `started` or `done`.
  stop.then(() => standby.stop()).catch(() => {});
  const app = await standby.started;
  if (app !== undefined && !isQuiet) say('Took over. The job is running in this process.');
  return app;
}
