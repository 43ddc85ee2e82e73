/** Compares early samples with late ones, over the run and within its lives. */
import { figure, percent, printHead, printRow } from '../../../bench/figures.js';
import { MEASURES } from './measures.js';
import { SETTLING_RESTARTS } from './site.js';

export const WARM_UP_MS = 10_000;
const LEAST_SAMPLES = 3;

const allowances = MEASURES.map(({ name, share, slack }) => `${name} ${share > 0 ? percent(share) : slack}`);
export const RULE = `Flat: a late floor (20th percentile) is above the early one by at most: ${allowances.join(', ')}.
The ${WARM_UP_MS / 1000} s after each start and restart are left out, and a floor needs ${LEAST_SAMPLES} samples.
The rise over a life's first ${SETTLING_RESTARTS} restarts is shown in brackets. Only what comes after them is judged.`;

/** The samples of one life, by the number of restarts before them. A sample has a value for each measure. */
export type Sampled = number[][][];

/** Stretches of time in their order, of which the first is held against the last. */
interface Comparison {
  readonly name: string;
  readonly parts: readonly (readonly number[][])[];
  readonly isOnlyShown?: boolean;
}

/** Compaction makes the measures swing, and opens dozens of files for a moment. Only a leak raises their floor. */
function floorOf(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 5)]!;
}

function thirdsOf(samples: readonly number[][]): number[][][] {
  const length = Math.floor(samples.length / 3);
  return [
    samples.slice(0, length),
    samples.slice(length, samples.length - length),
    samples.slice(samples.length - length),
  ];
}

/** A restart frees what a worker has leaked, and may itself leak, so a life is compared both after its last and across it. */
function comparisonsOf(lives: readonly Sampled[]): Comparison[] {
  const withinLives = (...stretches: ((life: Sampled) => number[][])[]): number[][][] => {
    const whole = lives.filter((life) => stretches.every((of) => of(life).length > 0));
    return stretches.map((of) => whole.flatMap(of));
  };
  const first = (life: Sampled): number[][] => life[0]!;
  const settled = (life: Sampled): number[][] => life[SETTLING_RESTARTS]!;
  const early = (life: Sampled): number[][] => thirdsOf(life.at(-1)!)[0]!;
  const late = (life: Sampled): number[][] => thirdsOf(life.at(-1)!)[2]!;
  return [
    { name: 'run, by thirds', parts: thirdsOf(lives.flatMap((life) => life.slice(SETTLING_RESTARTS).flat())) },
    { name: 'lives, early and late after the last restart', parts: withinLives(early, late) },
    { name: 'lives, before the last restart and late', parts: withinLives(settled, late) },
    { name: '(lives, before and after the first restarts)', parts: withinLives(first, settled), isOnlyShown: true },
  ];
}

/** Prints the table, and says what is not flat and which comparisons had too few samples. */
export function judgeFlatness(lives: readonly Sampled[]): { problems: string[]; unjudged: string[] } {
  const [problems, unjudged]: [string[], string[]] = [[], []];
  printHead(['floors', ...MEASURES.map(({ name }) => name)]);
  for (const { name, parts, isOnlyShown = false } of comparisonsOf(lives)) {
    if (parts.some((part) => part.length < LEAST_SAMPLES)) {
      if (!isOnlyShown) unjudged.push(name);
      continue;
    }
    const cells = MEASURES.map(({ name: measure, share, slack }, index) => {
      const floors = parts.map((part) => floorOf(part.map((sample) => sample[index]!)));
      const cell = floors.map(figure).join(' → ');
      const isFlat = floors.at(-1)! <= floors[0]! * (1 + share) + slack;
      if (!isFlat && !isOnlyShown) problems.push(`Not flat: ${measure}, ${cell} (${name}).`);
      return cell;
    });
    printRow([name, ...cells]);
  }
  return { problems, unjudged };
}
