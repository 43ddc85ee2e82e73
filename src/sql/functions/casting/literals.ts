import { show } from '../../../base/errors.js';
import { decimalText } from '../../../data/decimal.js';
import { refuse, unsupported } from '../../errors.js';
import { constant, type Expr } from '../../expressions/expr.js';
import type { Expression } from '../../syntax/tree.js';
import {
  BIGINT,
  BOOLEAN,
  BYTES,
  DATE,
  DOUBLE,
  decimal,
  INT,
  INTERVAL,
  INTERVAL_MONTHS,
  NULL,
  STRING,
  SYMBOL,
} from '../../types.js';
import { narrowed } from '../../values.js';
import { UNIT_MONTHS, UNIT_MS } from '../runtime/calendar.js';
import { parseDecimal } from '../runtime/decimals.js';
import type { Site } from '../site.js';
import { MOST_DIGITS } from './coercion.js';
import { conversionOf } from './conversions.js';

export type Literal = Extract<
  Expression,
  { kind: 'number' | 'string' | 'bytes' | 'boolean' | 'null' | 'symbol' | 'time' | 'interval' }
>;

/** The constant that a literal stands for. */
export function literal(node: Literal, site: Site): Expr {
  switch (node.kind) {
    case 'number':
      return numberOf(node.text, site);
    case 'string':
      return constant(node.value, STRING);
    case 'bytes':
      return constant(new Uint8Array(Buffer.from(node.hex, 'hex')), BYTES);
    case 'boolean':
      return constant(node.value, BOOLEAN);
    case 'null':
      return constant(null, NULL);
    case 'symbol':
      return constant(node.word, SYMBOL);
    case 'time': {
      const type =
        node.type === 'DATE' ? DATE : { kind: node.type, precision: /\.(\d+)/.exec(node.text)?.[1]?.length ?? 0 };
      const example = { DATE: '2024-03-01', TIME: '12:30:00' }[node.type as string] ?? '2024-03-01 12:30:00';
      const value = conversionOf(STRING, type, site.zone)!(node.text as never);
      return constant(
        value ?? refuse(site.at, `${show(node.text)} is no ${node.type}. Write it like '${example}'.`),
        type,
      );
    }
    case 'interval':
      return intervalOf(node, site);
  }
}

function numberOf(text: string, { at }: Site): Expr {
  if (/e/i.test(text))
    return Number.isFinite(Number(text))
      ? constant(Number(text), DOUBLE)
      : refuse(at, 'This number is too large for a DOUBLE.');
  const value = parseDecimal(text);
  const precision =
    value === undefined ? Infinity : Math.max(String(value.units).replace('-', '').length, value.scale + 1);
  if (value === undefined || (precision > MOST_DIGITS && !/^-?0?\.\d{38}$/.test(text))) {
    refuse(at, `An exact number has at most ${MOST_DIGITS} digits. With an exponent, as in 1.5E0, it is a DOUBLE.`);
  }
  const { units, scale } = value;
  if (scale === 0 && BigInt.asIntN(64, units) === units)
    return constant(narrowed(units), BigInt.asIntN(32, units) === units ? INT : BIGINT);
  return constant(decimalText(value), decimal(Math.min(precision, MOST_DIGITS), scale));
}

const RANGES = [
  ['YEAR', 'MONTH'],
  ['DAY', 'HOUR', 'MINUTE', 'SECOND'],
];
const SEPARATORS: Readonly<Record<string, string>> = { MONTH: '-', HOUR: ' ', MINUTE: ':', SECOND: ':' };

function intervalOf({ text, unit, to }: Extract<Literal, { kind: 'interval' }>, { at }: Site): Expr {
  const sizes = unit in UNIT_MONTHS ? UNIT_MONTHS : UNIT_MS;
  const range = RANGES.find((units) => units.includes(unit)) ?? [];
  const units = to === null ? [unit] : range.slice(range.indexOf(unit), range.indexOf(to) + 1);
  const name = to === null ? unit : `${unit} TO ${to}`;
  if (!(unit in sizes) || units.length === 0) unsupported(at, `An interval of ${name}`);
  const fields = units.map((each, i) => `${i === 0 ? '' : SEPARATORS[each]}(\\d+)`).join('');
  const match = new RegExp(`^([+-]?)${fields}${units.at(-1) === 'SECOND' ? '(?:\\.(\\d*))?' : ''}$`).exec(text.trim());
  const fraction = Number((match?.[units.length + 2] ?? '').padEnd(3, '0').slice(0, 3));
  const size = units.reduce((sum, each, i) => sum + Number(match?.[i + 2]) * sizes[each]!, fraction);
  if (!Number.isSafeInteger(size)) {
    refuse(
      at,
      `${show(text)} is no interval of ${name}. Write it like '${units.map((each, i) => (i === 0 ? '1' : `${SEPARATORS[each]}02`)).join('')}'.`,
    );
  }
  return constant(match![1] === '-' ? 0 - size : size, sizes === UNIT_MS ? INTERVAL : INTERVAL_MONTHS);
}
