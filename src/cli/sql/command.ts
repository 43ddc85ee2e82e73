/** `millrace sql`. The planner is loaded only when the command runs. */
import type { Command } from 'commander';
import { parseCount } from '../arguments.js';
import { addJobFlags } from '../run/run.js';
import { addStandbyFlag } from '../run/standby.js';

export function addSqlCommand(program: Command): void {
  const command = program
    .command('sql')
    .summary('run a query or a script of SQL')
    .description(
      "Runs a query, or the statements of a script. A query's result is a table on a terminal, and JSON Lines in a pipe.",
    )
    .argument('<sql>', 'the text of a query, or the path of a script')
    .option('--rows <count>', 'the most rows of a table on a terminal (default: 100)', parseCount)
    .option('--changes', 'print each change of the result as a line of JSON, with its _kind');
  addJobFlags(command);
  addStandbyFlag(command);
  command.action(async (argument, flags) => (await import('./script.js')).runScript(argument, flags));
}
