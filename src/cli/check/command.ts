/** `millrace check`. The action imports its own module, so that no other command loads it. */

import type { Command } from 'commander';
import { collect } from '../arguments.js';
import { PARAM_OPTION } from '../params.js';

export function addCheckCommand(program: Command): void {
  program
    .command('check')
    .summary('show what a job would do, and whether it fits its stored state')
    .description(
      "Builds a job without running it, and prints its steps, its sinks' guarantees and the state that has no bound. " +
        'With --dir or --from it also says what a start would keep, migrate and drop, and fails if that would be refused.',
    )
    .argument('<job>', 'the TypeScript or JavaScript module that exports the job')
    .option('--dir <folder>', "the job's folder, which is only read; the job may be running")
    .option('--from <savepoint>', 'check a start from this savepoint')
    .option('--discard <id>', 'check a start with this --discard; may be repeated', collect)
    .addOption(PARAM_OPTION)
    .option('--json', 'print the report as one line of JSON')
    .showHelpAfterError('Check a job with `millrace check job.ts`. Add --help to see the options.')
    .action(async (file, flags) => (await import('./check.js')).checkJob(file, flags));
}
