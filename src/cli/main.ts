#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { addCheckCommand } from './check/command.js';
import { addClusterCommands } from './cluster/commands.js';
import { EXIT } from './exit-codes.js';
import { describeFailure } from './failure.js';
import { addInitCommand } from './init/command.js';
import { exitWhenOutputBreaks, flush } from './output.js';
import { printable } from './print.js';
import { addRemoteCommands } from './remote/commands.js';
import { addRunCommand } from './run/run.js';
import { addSqlCommand } from './sql/command.js';
import { addStateCommands } from './state/commands.js';
import { addTableCommands } from './table/commands.js';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const program = new Command('millrace')
  .description('Runs stream processing jobs on all cores.')
  .version(version)
  .showHelpAfterError('Run a job with `millrace run job.ts`. Add --help to see the options.')
  .configureOutput({ outputError: (text, write) => write(printable(text)) })
  .exitOverride();
addInitCommand(program);
addRunCommand(program);
addSqlCommand(program);
addClusterCommands(program);
addCheckCommand(program);
addRemoteCommands(program);
addStateCommands(program);
addTableCommands(program);

exitWhenOutputBreaks();
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.usage;
  } else {
    process.stderr.write(describeFailure(error));
    process.exitCode = EXIT.failure;
  }
}
await flush(process.stdout);
await flush(process.stderr);
// A timer or a connection that the job's module opened would otherwise keep the process alive.
process.exit();
