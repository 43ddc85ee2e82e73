import { Option } from 'commander';
import { show } from '../base/errors.js';
import { collectPair, type Pair } from './arguments.js';

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

export const PARAM_OPTION = new Option('--param <name=value>', "one of the job's params; may be repeated").argParser(
  collectPair('--param limit=100'),
);

/** Of two values for one name, the later wins. */
export function parseParams(given: readonly Pair[]): { params: Record<string, unknown>; warnings: string[] } {
  const latest = [...new Map(given)];
  return {
    params: Object.fromEntries(latest.map(([name, text]) => [name, paramValue(text)])),
    warnings: latest
      .filter(([, text]) => JSON_NUMBER.test(text) && isTooLarge(text))
      .map(([name, text]) => `--param ${name} is too large for an exact number, so it is the string ${show(text)}.`),
  };
}

function paramValue(text: string): string | number | boolean {
  if (text === 'true' || text === 'false') return text === 'true';
  return JSON_NUMBER.test(text) && !isTooLarge(text) ? Number(text) : text;
}

/** Whoever writes an exponent, as in `1e30`, expects floating point. */
function isTooLarge(text: string): boolean {
  return Math.abs(Number(text)) > (/e/i.test(text) ? Number.MAX_VALUE : Number.MAX_SAFE_INTEGER);
}
