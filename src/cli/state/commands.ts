/** `millrace state` and `millrace reset`. Each action imports its own module, so that no other command loads it. */
import type { Command } from 'commander';
import { collect, parseCount } from '../arguments.js';

export function addStateCommands(program: Command): void {
  program
    .command('state')
    .summary("list, scan or get a job's state")
    .description(
      'Reads the latest complete checkpoint of a running or stopped job, or a savepoint. It changes nothing, and ' +
        "needs none of the job's code.",
    )
    .argument('<dir>', "the job's folder, a savepoint, or the folder or s3://bucket/prefix of its checkpoints")
    .argument('[id]', 'the step or source to show (default: list them all)')
    .argument('[key...]', "the key's fields, or its leading ones; put -- before one that starts with -")
    .option('--limit <count>', 'the most rows to print (default: 100, or with a whole key or --json all)', parseCount)
    .option('--whole', 'do not cut large values (default: only with a whole key)')
    .option('--json', 'print the list as one line of JSON, or the rows one a line')
    .showHelpAfterError('Add --help to see the arguments and options.')
    .action(async (dir, id, key, flags) => (await import('./show.js')).showState(dir, id, key, flags));

  program
    .command('reset')
    .summary("drop a step's state")
    .description("Drops the state of a step of a stopped job. All other state, and the sources' positions, stay.")
    .argument('<dir>', "the job's folder")
    .requiredOption('--state <id>', 'the step; may be repeated', collect)
    .option('--json', 'print the outcome as one line of JSON')
    .showHelpAfterError('`millrace state DIR` lists the steps. Add --help to see the options.')
    .action(async (dir, flags) => (await import('./reset.js')).resetState(dir, flags));
}
