/** The CPU that one worker takes to read JSON messages, and to copy them exactly once. */
import { parseArgs } from 'node:util';
import { figure, printHead, printRow } from '../figures.js';
import { parsedOrExit, textOr, wholeNumber } from '../flags.js';
import { kafkaTrial } from './trial.js';

const USAGE = 'usage: npm run -s bench -- kafka [--millions N]';

const millions = parsedOrExit(USAGE, () =>
  wholeNumber('millions', parseArgs({ options: { millions: textOr('5') } }).values.millions),
);

const { read, copy } = await kafkaTrial(millions * 1e6);
printHead(['Job', 'Seconds', 'CPU seconds a million messages']);
printRow(['Read', figure(read.seconds), figure(read.cpuSeconds / millions)]);
printRow(['Read, and write exactly once', figure(copy.seconds), figure(copy.cpuSeconds / millions)]);
