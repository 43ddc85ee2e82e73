import { InvalidArgumentError } from 'commander';
import { show } from '../base/errors.js';

export type Param = readonly [name: string, text: string];

export interface ParsedParams {
  readonly params: Record<string, string | number | boolean>;
  readonly warnings: string[];
}

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

/** Adds one `--param` to those before it. */
export function collectParam(argument: string, earlier: readonly Param[] = []): Param[] {
  const equals = argument.indexOf('=');
  if (equals < 1) throw new InvalidArgumentError('Write a name, = and a value, such as --param limit=100.');
  return [...earlier, [argument.slice(0, equals), argument.slice(equals + 1)]];
}

/** Of two values for one name, the later wins. */
export function parseParams(given: readonly Param[]): ParsedParams {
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
