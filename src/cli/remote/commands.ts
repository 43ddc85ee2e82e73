/** The commands that talk to a running job. */

import { setTimeout } from 'node:timers/promises';
import type { Command } from 'commander';
import { checkPath } from '../../base/check.js';
import { jsonLine, report, say } from '../print.js';

const DIR = 'the folder that the job was given as --dir, or the --checkpoint-storage of a job on a cluster';
const WATCH_MS = 1000;
const CLEAR_SCREEN = '\x1b[H\x1b[J';

export function addRemoteCommands(program: Command): void {
  program
    .command('status')
    .summary('say how a running job stands')
    .description('Shows the rates, lag and state of a running job, and what keeps it from output or slows it.')
    .argument('<dir>', DIR)
    .option('--watch', 'show it again each second, until the job ends')
    .option('--json', 'print it as one line of JSON')
    .action(status);
  program
    .command('savepoint')
    .summary('copy the state of a running or stopped job')
    .description('Writes a portable copy of the state of a running or stopped job, which `run --from` starts from.')
    .argument('<dir>', DIR)
    .argument('<target>', 'a new or empty folder')
    .option('--json', 'print the outcome as one line of JSON')
    .action(savepoint);
}

async function status(dir: string, { watch, json }: { watch?: boolean; json?: boolean }): Promise<void> {
  const job = await (await import('./reach.js')).reachJob(dir);
  const { statusText } = await import('./status-text.js');
  const between = json ? '' : process.stdout.isTTY ? CLEAR_SCREEN : '\n';
  for (let isFirst = true; isFirst || watch; isFirst = false) {
    // A job of an earlier release answers without waiting.
    const paused = setTimeout(isFirst ? 0 : WATCH_MS);
    const status = await (isFirst ? job.status() : job.statusAfter(WATCH_MS)).catch(async (error: unknown) => {
      if (isFirst || (await job.isRunning())) throw error;
    });
    if (status === undefined) return say('The job has ended without saying how. Its process may have been killed.');
    const text = json ? jsonLine(status, (_, value) => value ?? null) : statusText(status);
    process.stdout.write((watch ? between : '') + text);
    if (status.state !== 'running') return say(`The job has ${status.state}.`);
    await paused;
  }
}

async function savepoint(dir: string, target: string, flags: { json?: boolean }): Promise<void> {
  const path = checkPath("The savepoint's target", target, "a new folder's path, and copy that where you like");
  const job = await (await import('./reach.js')).reachJob(dir);
  if (await job.isRunning()) await job.savepoint(path);
  else await (await import('../state/stopped-savepoint.js')).saveStoppedJob(dir, path);
  report(flags, { savepoint: path }, `The savepoint is in ${path}. Start a job from it with --from.`);
}
