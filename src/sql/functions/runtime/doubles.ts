/** Doubles and floats as text, the way Java writes and reads them. */

export function doubleText(value: number): string {
  const size = Math.abs(value);
  if (size === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  if (!Number.isFinite(value)) return String(value);
  if (size >= 1e-3 && size < 1e7) return Number.isInteger(value) ? `${value}.0` : String(value);
  const [digits, exponent] = value.toExponential().split('e');
  return `${digits!.includes('.') ? digits : `${digits}.0`}E${Number(exponent)}`;
}

/** The double with the fewest digits that stands for the same float. */
export function shortestFloat(value: number): number {
  for (let digits = 1; digits <= 9 && value !== 0; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}

export function parseDouble(text: string): number | undefined {
  const match = /^(?:([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)[dDfF]?|([+-]?(?:NaN|Infinity)))$/.exec(
    text.trim(),
  );
  return match === null ? undefined : Number(match[1] ?? match[2]);
}
