/** `millrace table`. Each action imports its own module, so that no other command loads the Paimon connector. */
import { type Command, Option } from 'commander';
import { collectPair, parseCount, parseDuration, parseNames, parseTime } from '../arguments.js';
import { addRunFlags } from '../flags.js';
import { parseColumns } from './type-text.js';

export function addTableCommands(program: Command): void {
  const table = program
    .command('table')
    .summary('read and maintain a Paimon table')
    .description('Reads and maintains a Paimon table.')
    .showHelpAfterError('Add --help to see the commands and their options.');
  const add = (name: string, summary: string, description: string): Command =>
    table
      .command(name)
      .summary(summary)
      .description(description)
      .argument('<dir>', "the table's folder, or s3://bucket/prefix with the AWS_* variables set")
      .option('--option <name=value>', "one of Paimon's options; may be repeated", collectPair('bucket=8'));
  const jsonHelp = 'print the outcome as one line of JSON';

  add('show', 'describe a table, or print its rows', 'Describes a table and prints its first rows, or all as JSON.')
    .addOption(
      new Option('--snapshot <id>', 'read this snapshot (default: the latest)').argParser(parseCount).conflicts('at'),
    )
    .option('--at <time>', 'read the table as it was then, such as 2026-01-31T08:30:00Z', parseTime)
    .option('--limit <count>', 'the most rows to print (default: 10, or with --json all)', parseCount)
    .option('--json', 'print only the merged rows, one a line')
    .action(async (dir, flags) => (await import('./show.js')).showTable(dir, flags));

  const importing = add(
    'import',
    'write JSON Lines or CSV files to a table',
    'Writes files to a table in one commit, in their order, and compacts it. A bad record or Ctrl-C commits nothing.',
  )
    .argument('<files...>', 'paths or patterns, or - for standard input')
    .option('--columns <name:type,...>', "a new table's columns; a type that ends in ? may be null", parseColumns)
    .option('--key <name,...>', "its primary key, with the partition's columns", parseNames)
    .option('--no-key', 'it is append-only')
    .option('--partition-by <name,...>', 'the columns that it is partitioned by', parseNames)
    .addOption(
      new Option(
        '--format <format>',
        'of all files (default: csv for .csv and .tsv, also with .gz, and otherwise jsonl)',
      ).choices(['jsonl', 'csv']),
    )
    .option('--ignore-unknown', 'leave out the fields that are no column, instead of failing')
    .option('--encoding <name>', 'what the files were saved in, such as windows-1252 (default: UTF-8)')
    .option('--separator <mark>', 'CSV: between cells (default: the one that the header uses)')
    .option('--quote', 'CSV: quotes enclose cells, even those whose lines look like rows')
    .option('--no-quote', 'CSV: quotes are plain text')
    .addOption(new Option('--decimal <mark>', 'CSV: the decimal mark').choices(['.', ',']))
    .addOption(new Option('--date-order <order>', 'how to read 01/02/2026').choices(['dmy', 'mdy']))
    .option('--zone <zone>', 'the zone of times that name none, such as Europe/Berlin (default: UTC)');
  addRunFlags(importing, ['workers', 'memory']);
  importing.option('--json', jsonHelp).action(async (dir, files, flags) => {
    const { columns, partitionBy } = flags;
    const key = flags.key === false ? [] : flags.key;
    if ((columns ?? key ?? partitionBy) && !(columns && key)) {
      importing.error(
        'error: A new table needs both --columns and --key, or --no-key if it is append-only. For one that exists, give neither.',
      );
    }
    await (await import('./import.js')).importFiles(dir, files, { ...flags, key });
  });

  add('delete', 'delete rows by their key', "Deletes the rows that have these values in some of the key's columns.")
    .requiredOption(
      '--where <column=value>',
      'may be repeated: all columns must match, each with any of its values',
      collectPair('day=2026-01-31'),
    )
    .option('--json', jsonHelp)
    .action(async (dir, flags) => (await import('./upkeep.js')).deleteRows(dir, flags));

  const compacting = add('compact', "merge a table's files", 'Merges the files of the buckets that have too many.')
    .option('--full', 'merge all the files of every bucket')
    .addOption(
      new Option('--watch', 'keep compacting and expiring until Ctrl-C, as a write-only table needs').conflicts('full'),
    )
    .option('--every <time>', 'the pause between two rounds of --watch (default: 2s)', parseDuration('positive'))
    .option('--json', `${jsonHelp}; with --watch, one for each round that did something`);
  compacting.action(async (dir, flags) => {
    if (flags.every && !flags.watch) compacting.error('error: --every needs --watch.');
    if (flags.watch) await (await import('./watch.js')).watchTable(dir, flags);
    else await (await import('./upkeep.js')).compactFiles(dir, flags);
  });

  add(
    'expire',
    'remove what has expired',
    "Removes the partitions, records and snapshots that are past the table's limits.",
  )
    .addOption(
      new Option('--orphans [age]', 'also remove files of this age that no snapshot reaches')
        .preset('1d')
        .argParser(parseDuration('not negative')),
    )
    .option('--json', jsonHelp)
    .action(async (dir, flags) => (await import('./upkeep.js')).expireTable(dir, flags));
}
