/**
 * Code for one table's usual rows. A record is checked where it is routed and written somewhere else, and only the
 * second of those packs it. Neither spells numbers or times. `Intake.rowOf` takes all that this code passes up.
 */
import { generate, quote } from '../../base/generate.js';
import { YEAR_10000_MS } from '../../formats/cells/column-types.js';
import type { ByteBuffer } from '../../formats/write/byte-buffer.js';
import { LineCode } from '../../formats/write/line-code.js';
import type { SqlColumn } from './database.js';
import { ABSENT, addTextCell, END, NULL, putInstantCell, putNumberCell } from './stored/packed.js';
import { TIMESTAMP } from './times.js';

/** V8 does not optimize a function for many more. */
const MAX_COLUMNS = 200;

export interface RowCode {
  /** True only if `rowOf` would make a row of the record, which is no deletion. */
  fits(record: object): boolean;
  /** Adds that row. Returns false, having added any part of it, where `fits` would. */
  add(record: object, out: ByteBuffer): boolean;
}

export interface RowRules {
  readonly columns: readonly SqlColumn[];
  mayBeNull(index: number): boolean;
  mayBeAbsent(index: number): boolean;
  /** Whether a record may have this field. Undefined if it may have any. */
  readonly allows: ((field: string) => boolean) | undefined;
}

export function rowCodeOf(rules: RowRules): RowCode {
  const { columns } = rules;
  if (columns.length > MAX_COLUMNS || columns.some(({ name }) => name in Object.prototype)) {
    return { fits: () => false, add: () => false };
  }
  return { fits: compile(rules, false), add: compile(rules, true) };
}

function compile<Compiled>({ columns, mayBeNull, mayBeAbsent, allows }: RowRules, writes: boolean): Compiled {
  const written = (code: string): string => (writes ? code : '');
  const line = new LineCode();
  const tag = (code: number): string => written(line.fixed(String.fromCharCode(code)));
  const cells = columns.map(({ name, kind }, i) => {
    const [test, put] =
      kind === TIMESTAMP
        ? [`Number.isInteger(value) && value >= 0 && value < ${YEAR_10000_MS}`, 'putInstantCell']
        : [kind.isOwnText?.('value') ?? 'false', 'putNumberCell'];
    return `value = record[${quote(name)}];
      ${kind === TIMESTAMP ? 'if (value instanceof Date) value = value.getTime();' : ''}
      if (${test}) { ${written(line.numeral(put, 'value'))} }
      else if (value === undefined) { ${mayBeAbsent(i) ? `absent++; ${tag(ABSENT)}` : 'return false;'} }
      else if (value === null) { ${mayBeNull(i) ? tag(NULL) : 'return false;'} }
      else if (typeof value === 'function' || (value = kind${i}.spell(value)) === undefined) return false;
      ${written(`else { ${line.throughBuffer('addTextCell(out, value);')} }`)}`;
  });
  // Records mostly have the same fields in the same order, so each is looked up once.
  const fieldsCheck = `let seen = 0;
    for (const field in record) {
      if (field === allowed[seen]) seen++;
      else if (allows(field)) allowed[seen++] = field;
      else return false;
    }`;
  const kinds = Object.fromEntries(columns.map(({ kind }, i) => [`kind${i}`, kind]));
  const body = cells.join('\n') + tag(END);
  return generate(
    { ...kinds, putNumberCell, putInstantCell, addTextCell, allows, allowed: [] },
    `return (record, out) => {
      let value, absent = 0;
      ${allows === undefined ? '' : fieldsCheck}
      ${writes ? line.whole(body) : body}
      return absent < ${columns.length};
    };`,
  );
}
