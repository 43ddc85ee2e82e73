import { MillraceError } from '../base/errors.js';
import { withoutSecrets } from './secrets.js';

/** A query or a script. `name` is its file, if it has one. */
export interface SqlText {
  readonly text: string;
  readonly name?: string | undefined;
}

/** Where a part of the syntax tree begins. */
export interface Place {
  readonly source: SqlText;
  readonly offset: number;
}

const SHOWN_AROUND = 60;

/** A fault in the text of a query. The message shows the line, with a mark under the place. */
export class SqlError extends MillraceError {
  /** From 1. */
  readonly line: number;
  /** From 1. */
  readonly column: number;

  constructor(problem: string, at: { source: { text: string; name?: string | undefined }; offset: number }) {
    const [text, name] = [withoutSecrets(at.source.text), at.source.name];
    const earlier = text.slice(0, at.offset).split('\n');
    const before = earlier.at(-1)!;
    const after = /^.*/.exec(text.slice(at.offset, at.offset + SHOWN_AROUND))![0];
    const [line, column] = [earlier.length, before.length + 1];
    const shown = before.slice(-SHOWN_AROUND).trimStart();
    const excerpt = (shown + after).replace(/\p{Cc}/gu, ' ');
    const place = name === undefined ? `line ${line}, column ${column}` : `${name}:${line}:${column}`;
    super(`${problem}\n  at ${place}\n    ${excerpt}\n    ${' '.repeat(shown.length)}^`);
    this.line = line;
    this.column = column;
  }
}

export function refuse(at: Place, problem: string): never {
  throw new SqlError(problem, at);
}

export function unsupported(at: Place, what: string, advice?: string): never {
  refuse(at, `${what} is not supported.${advice === undefined ? '' : ` ${advice}`}`);
}

/** The edits that turn one word into another. Swapping two neighbours is one. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const [row, above] = [[i], rows[i - 1]!];
    for (let j = 1; j <= b.length; j++) {
      const swap = i > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? rows[i - 2]![j - 2]! + 1 : Infinity;
      row[j] = Math.min(above[j]! + 1, row[j - 1]! + 1, above[j - 1]! + Number(a[i - 1] !== b[j - 1]), swap);
    }
    rows.push(row);
  }
  return rows[a.length]![b.length]!;
}

/** The known name that `name` is most likely a misspelling of, if any is close. */
export function nearest(name: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let least = Math.min(3, Math.max(1, Math.floor(name.length / 3))) + 1;
  for (const candidate of known) {
    if (Math.abs(candidate.length - name.length) >= least) continue;
    const edits = distance(name.toLowerCase(), candidate.toLowerCase());
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}

const MOST_LISTED = 20;

/** Refuses a name that is not known, such as a `column`. It suggests the nearest one, or lists them if they are few. */
export function unknown(at: Place, what: string, name: string, known: Iterable<string>): never {
  const names = [...new Set(known)];
  const near = nearest(name, names);
  const listed = names.length > 0 && names.length <= MOST_LISTED ? ` The ${what}s are ${names.join(', ')}.` : '';
  refuse(at, `There is no ${what} named ${name}.${near === undefined ? listed : ` Did you mean ${near}?`}`);
}
