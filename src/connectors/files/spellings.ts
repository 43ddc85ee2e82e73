/** The options that say how a file spells its times and numbers. */
import { MillraceError, show } from '../../base/errors.js';
import type { TextStyle } from '../../formats/cells/column-types.js';
import { zoneNamed } from '../../formats/cells/zone.js';

export interface SpellingOptions {
  /** The zone of times that name none, such as `'Europe/Berlin'` or `'+08:00'`. The default is UTC. */
  zone?: string;
  /** Whether `01/02/2026` starts with the day or the month. Without it, such a date is a reject. */
  dateOrder?: 'dmy' | 'mdy';
  /** The decimal mark. Without it, a number that could be read either way, such as `1,234`, is a reject. */
  decimal?: '.' | ',';
}

export const SPELLING_OPTIONS = ['zone', 'dateOrder', 'decimal'] as const;

export function textStyleOf(source: string, options: SpellingOptions): TextStyle {
  const { zone, dateOrder, decimal } = options;
  const check = optionChecker(source, options);
  check('dateOrder', dateOrder === 'dmy' || dateOrder === 'mdy', "'dmy' or 'mdy'");
  check('decimal', decimal === '.' || decimal === ',', "'.' or ','");
  return { zone: zoneNamed(zone), dateOrder, decimal, doubtsPoint: false };
}

export function optionChecker<Options>(
  source: string,
  options: Options,
): (name: keyof Options & string, isValid: boolean, expected: string) => void {
  return (name, isValid, expected) => {
    if (options[name] === undefined || isValid) return;
    throw new MillraceError(`The ${name} option of ${source} must be ${expected}, but is ${show(options[name])}.`);
  };
}
