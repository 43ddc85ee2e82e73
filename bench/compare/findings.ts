/** What a section finds, and how it is printed. */
import { figure, printHead, printRow } from '../figures.js';
import { type Pair, textChart } from './chart.js';
import type { Runner } from './runner.js';

export interface Verdict {
  readonly target: string;
  readonly found: string;
  readonly isMet: boolean;
}

export interface Findings {
  readonly title: string;
  readonly heads: readonly string[];
  /** None if `--only` leaves the section no workload. */
  readonly rows: readonly (readonly string[])[];
  readonly verdicts: readonly Verdict[];
  readonly pairs?: readonly Pair[];
}

export type Section = (runner: Runner) => Promise<Findings>;

export const millions = (value: number): string => figure(value / 1e6);

export const times = (ratio: number): string => `${figure(ratio)}x`;

export const code = (name: string): string => `\`${name}\``;

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

export interface Named {
  readonly name: string;
  readonly value: number;
}

/** A target that every workload has to meet. */
export function each(
  target: string,
  all: readonly Named[],
  meets: (value: number) => boolean,
  show: (value: number) => string,
): Verdict {
  const missed = all.filter(({ value }) => !meets(value));
  const values = all.map(({ value }) => value);
  const range = [...new Set([Math.min(...values), Math.max(...values)].map(show))].join(' to ');
  const misses = missed.map(({ name, value }) => `${code(name)} ${show(value)}`).join(', ');
  return { target, found: misses || range, isMet: missed.length === 0 };
}

export function print({ title, heads, rows, verdicts, pairs }: Findings): void {
  console.log(`\n## ${title}\n`);
  printHead(heads);
  for (const row of rows) printRow(row);
  if (pairs !== undefined) console.log(`\n\`\`\`\n${textChart(pairs)}\n\`\`\``);
  console.log();
  for (const { target, found, isMet } of verdicts)
    console.log(`- ${isMet ? 'Met' : '**Missed**'}: ${target}. Found: ${found}.`);
}
