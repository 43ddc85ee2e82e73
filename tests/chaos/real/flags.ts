/** The campaign's command line. */
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { KINDS, type Kind } from './faults.js';

export interface Flags {
  readonly faults: number;
  readonly minutes?: number;
  readonly seed: number;
  readonly kind?: Kind;
  readonly simulateFullDisk?: boolean;
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number of up to nine digits.');
  return Number(text);
}

export function readFlags(): Flags {
  return new Command('chaos')
    .description('Runs a job through real faults, and holds what it commits to a model.')
    .option('--faults <n>', 'stop after this many faults', wholeNumber, 20)
    .addOption(new Option('--minutes <m>', 'stop after this long').argParser(wholeNumber).conflicts('faults'))
    .option(
      '--seed <s>',
      'fixes the input and the draws, though not the timing of threads',
      wholeNumber,
      randomInt(1e9),
    )
    .addOption(new Option('--kind <k>', 'only faults of this kind').choices(KINDS))
    .option('--simulate-full-disk', "keep to the system's temporary folder, with no tmpfs to fill")
    .parse()
    .opts();
}
