/** What an input's first bytes give away. They choose nothing: they make a refusal name its cause. */
import { MillraceError } from '../../base/errors.js';
import type { Encoding } from './encoding.js';

const OTHER_FORMATS: readonly (readonly [RegExp, string])[] = [
  [/^1f8b/, 'is compressed twice. Unpack it once.'],
  [/^(28b52ffd|fd377a58|425a683.31|04224d18)/, 'is compressed, and not with gzip. Unpack it, or pipe it in unpacked.'],
  [/^(504b0304|d0cf11e0)/, 'is a zip archive or an Excel workbook. Unpack it, or save the sheet as CSV UTF-8.'],
  [/^5041523115/, 'is a Parquet file, and not text.'],
  [/^(fffe0000|0000feff)/, 'is UTF-32. Save it as UTF-8.'],
];

/** A byte order mark, or the zeros of ASCII in UTF-16. */
const ENCODINGS: readonly (readonly [name: string, mark: string, unmarked?: RegExp])[] = [
  ['utf-8', 'efbbbf'],
  ['utf-16le', 'fffe', /^(?!00)..00(?!00)..00/],
  ['utf-16be', 'feff', /^00(?!00)..00/],
];

/** The size of the byte order mark, or 0. It throws if the input is plainly not text in this encoding. */
export function checkSignature(bytes: Buffer, encoding: Encoding, file: string): number {
  const signature = bytes.toString('hex', 0, 5);
  for (const [pattern, problem] of OTHER_FORMATS) {
    if (pattern.test(signature)) throw new MillraceError(`${file} ${problem}`);
  }
  const [name, mark] =
    ENCODINGS.find(
      ([, mark, unmarked]) => signature.startsWith(mark) || (encoding.unitBytes === 1 && unmarked?.test(signature)),
    ) ?? [];
  if (name === undefined) return 0;
  if (name === encoding.name) return mark!.length / 2;
  const problem = `${file} is ${name.toUpperCase()}, but is read as ${encoding.name}. Set the option encoding: '${name}'.`;
  throw new MillraceError(problem, { position: `${file}:1` });
}
