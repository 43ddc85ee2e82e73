/** The error of the default HyperLogLog at 10, 100, 1,000 members and so on, against its stated standard error. */
import { HyperLogLog } from 'millrace/sketches';
import { figure, percent, printHead, printRow } from '../figures.js';

const MOST_TRIALS = 100;
/** The members of all the trials of one size, as a multiple of the largest size. */
const WORK = 5;
/** A sound sketch is this many standard errors off once in 16,000 trials. */
const WORST_DEVIATIONS = 4;
/** The root mean square of n trials has a relative standard deviation of 1 / √(2n). */
const RMS_DEVIATIONS = 3;

const HEADS = ['Members', 'Trials', 'Mean error', 'Root mean square', 'Its bound', 'Worst error', 'Its bound', 'Bytes'];

/** Prints the table, and returns what is wrong. */
export function hyperLogLog(mostMembers: number): string[] {
  const { error: standardError } = new HyperLogLog();
  console.log(`A standard error of ${percent(standardError)}\n`);
  printHead(HEADS);
  const faults: string[] = [];
  // No two trials share a member, which makes them independent.
  let next = 0;
  for (let members = 10; members <= mostMembers; members *= 10) {
    const trials = Math.min(MOST_TRIALS, Math.floor((WORK * mostMembers) / members));
    const sketches = Array.from({ length: trials }, (_, trial) => sketchOf(next + trial * members, members));
    next += trials * members;
    const errors = sketches.map(({ size }) => size / members - 1);
    const mean = errors.reduce((sum, error) => sum + error, 0) / trials;
    const rms = Math.hypot(...errors) / Math.sqrt(trials);
    const rmsBound = standardError * (1 + RMS_DEVIATIONS / Math.sqrt(2 * trials));
    const worst = Math.max(...errors.map(Math.abs));
    const worstBound = standardError * WORST_DEVIATIONS;
    const shares = [mean, rms, rmsBound, worst, worstBound].map((share) => `${(share * 100).toFixed(2)}%`);
    printRow([figure(members), String(trials), ...shares, sketches[0]!.toBytes().length.toLocaleString('en')]);
    if (!(rms <= rmsBound && worst <= worstBound)) faults.push(`At ${figure(members)} the error is out of bounds.`);
  }
  return faults;
}

function sketchOf(first: number, members: number): HyperLogLog {
  const sketch = new HyperLogLog();
  for (let member = first; member < first + members; member++) sketch.add(member);
  return sketch;
}
