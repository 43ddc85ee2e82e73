/** What the benchmarks' commands share. */
import { resolve } from 'node:path';

export const TEXT = { type: 'string' } as const;
export const SWITCH = { type: 'boolean' } as const;

export function textOr(fallback: string) {
  return { ...TEXT, default: fallback };
}

export function wholeNumber(flag: string, text: string | number, least: number = 1, most: number = Infinity): number {
  const value = Number(text);
  if (!Number.isInteger(value) || value < least) throw new Error(`--${flag} takes a whole number from ${least} up.`);
  if (value > most) throw new Error(`--${flag} takes at most ${most}.`);
  return value;
}

export function positiveNumber(flag: string, text: string | number): number {
  const value = Number(text);
  if (!Number.isFinite(value) || value <= 0) throw new Error(`--${flag} takes a number above 0.`);
  return value;
}

export function oneOf<T extends string>(choices: readonly T[], text: string): T {
  const chosen = choices.find((choice) => choice === text);
  if (chosen === undefined) throw new Error(`'${text}' is not one of ${choices.join(', ')}.`);
  return chosen;
}

/** npm runs a script in the package's folder, wherever it was called. */
export function callersPath(path: string): string {
  return resolve(process.env.INIT_CWD ?? '.', path);
}

/** Ends the process with the usage if `parse` throws. */
export function parsedOrExit<T>(usage: string, parse: () => T): T {
  if (process.argv.includes('--help')) {
    console.log(usage);
    process.exit(0);
  }
  try {
    return parse();
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${usage}`);
    process.exit(2);
  }
}
