/** Translates a regular expression from Java's syntax and meaning into JavaScript's. */
import { MillraceError, show } from '../../../base/errors.js';

export interface JavaRegex {
  /** It has the flag `g`, so set `lastIndex` before using it. */
  readonly regex: RegExp;
  /** For each of Java's groups, from 0, its index in a match. */
  readonly groups: readonly number[];
  readonly names: ReadonlyMap<string, number>;
}

const LINE_END = '\\n\\r\\x85\\u2028\\u2029';
const AT_END = `(?=(?:\\r\\n|[${LINE_END}])?$)`;
const MOST_DEPTH = 200;

/** What goes between the brackets of a class. */
const SETS = new Map(
  Object.entries({
    d: '0-9',
    w: '\\w',
    s: ' \\t-\\r',
    h: ' \\t\\xa0\\u1680\\u180e\\u2000-\\u200a\\u202f\\u205f\\u3000',
    v: `\\v\\f${LINE_END}`,
    Lower: 'a-z',
    Upper: 'A-Z',
    Alpha: 'a-zA-Z',
    Digit: '0-9',
    Alnum: 'a-zA-Z0-9',
    Punct: '!-/:-@\\[-`{-~',
    Graph: '!-~',
    Print: ' -~',
    Blank: ' \\t',
    Cntrl: '\\x00-\\x1f\\x7f',
    XDigit: '0-9a-fA-F',
    Space: ' \\t-\\r',
  }),
);
const CONTROLS = new Map(Object.entries({ t: 9, n: 10, f: 12, r: 13, a: 7, e: 27 }));
const ANCHORS = new Map(
  Object.entries({ b: '\\b', B: '\\B', A: '^', z: '$', Z: AT_END, R: `(?:\\r\\n|[\\v\\f${LINE_END}])` }),
);

/** Matches the one character, in a class or outside one. */
export const escapedPoint = (point: number): string => `\\u{${point.toString(16)}}`;

class InvalidRegex extends Error {}

/** Groups have names while the text is put together, since a possessive quantifier adds one before those it holds. */
class Translator {
  readonly names = new Map<string, number>();
  groupCount = 0;
  #atomicCount = 0;
  #flags = '';
  #rest: string;

  constructor(private readonly pattern: string) {
    this.#rest = pattern.replace(
      /\\Q(.*?)(?:\\E|$)|\\./gs,
      (whole, quoted?: string) => quoted?.replace(/./gsu, (one) => `\\x{${one.codePointAt(0)!.toString(16)}}`) ?? whole,
    );
  }

  translate(): string {
    const source = this.#alternatives(0);
    if (this.#rest !== '') throw new InvalidRegex();
    return source;
  }

  #take(token: RegExp): RegExpExecArray | null {
    const match = token.exec(this.#rest);
    if (match !== null) this.#rest = this.#rest.slice(match[0].length);
    return match;
  }

  #need(token: RegExp): RegExpExecArray {
    const match = this.#take(token);
    if (match === null) throw new InvalidRegex();
    return match;
  }

  #refuse(what: string): never {
    throw new MillraceError(`${what} is not supported in a regular expression: ${show(this.pattern)}.`);
  }

  #alternatives(depth: number): string {
    if (depth > MOST_DEPTH) this.#refuse(`Nesting beyond ${MOST_DEPTH} levels`);
    let source = '';
    for (;;) {
      if (this.#flags.includes('x')) this.#take(/^(?:\s|#.*)+/);
      if (this.#rest === '' || this.#rest[0] === ')') return source;
      if (this.#take(/^\|/)) {
        source += '|';
        continue;
      }
      const atom = this.#atom(depth);
      const [, times, mode] = this.#take(/^([*+?]|\{\d+(?:,\d*)?\})([?+]?)/) ?? [];
      if (times === undefined) source += atom;
      else source += mode === '+' ? this.#atomic(`(?:${atom})${times}`) : `(?:${atom})${times}${mode}`;
    }
  }

  /** A lookahead never gives back what it matched. */
  #atomic(source: string): string {
    const name = `a${this.#atomicCount++}`;
    return `(?=(?<${name}>${source}))\\k<${name}>`;
  }

  #atom(depth: number): string {
    const isMultiline = this.#flags.includes('m');
    if (this.#take(/^\(/)) return this.#group(depth);
    if (this.#take(/^\[/)) return this.#class(depth);
    if (this.#take(/^\./)) return this.#flags.includes('s') ? '[^]' : `[^${LINE_END}]`;
    if (this.#take(/^\^/)) return isMultiline ? `(?<![^${LINE_END}])(?!$)` : '^';
    if (this.#take(/^\$/)) return isMultiline ? `(?![^${LINE_END}])` : AT_END;
    if (/^[*+?{]/.test(this.#rest)) throw new InvalidRegex();
    const anchor = this.#take(/^\\([bBAzZR])/);
    if (anchor) return ANCHORS.get(anchor[1]!)!;
    const reference = this.#take(/^\\(?:([1-9])|k<(\w+)>)/);
    if (reference && this.#flags.includes('i')) this.#refuse('A back reference that ignores case');
    if (reference) return `\\k<g${reference[1] ?? this.names.get(reference[2]!)}>`;
    const set = this.#set();
    if (set) return `[${set.isNegated ? '^' : ''}${set.members}]`;
    const point = this.#point();
    return `[${this.#range(point, point)}]`;
  }

  #group(depth: number): string {
    const outer = this.#flags;
    const flags = this.#take(/^\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])/);
    if (flags) {
      if (/[^imsxu]/.test(flags[1]!)) this.#refuse(`The flag in (?${flags[1]})`);
      this.#flags = [...outer, ...flags[1]!].filter((flag) => !flags[2]?.includes(flag)).join('');
      if (flags[3] === ')') return '';
    }
    let opening = flags ? '?:' : this.#take(/^\?(?:<?[=!]|>)/)?.[0];
    if (opening === undefined) {
      opening = `?<g${++this.groupCount}>`;
      const name = this.#take(/^\?<([a-zA-Z][a-zA-Z\d]*)>/);
      if (name) this.names.set(name[1]!, this.groupCount);
    }
    const inner = this.#alternatives(depth + 1);
    this.#need(/^\)/);
    this.#flags = outer;
    return opening === '?>' ? this.#atomic(inner) : `(${opening}${inner})`;
  }

  /** Unions and intersections of classes become alternatives and lookaheads. */
  #class(depth: number): string {
    if (depth > MOST_DEPTH) this.#refuse(`Nesting beyond ${MOST_DEPTH} levels`);
    const isNegated = this.#take(/^\^/) !== null;
    let [required, members, nested] = ['', '', ''];
    const union = () => (nested === '' ? `[${members}]` : `(?:[${members}]${nested})`);
    do {
      if (this.#take(/^&&/)) [required, members, nested] = [`${required}(?=${union()})`, '', ''];
      else if (this.#take(/^\[/)) nested += `|${this.#class(depth + 1)}`;
      else {
        const set = this.#set();
        if (set?.isNegated) nested += `|[^${set.members}]`;
        else if (set) members += set.members;
        else {
          const first = this.#point();
          members += this.#range(first, this.#take(/^-(?![[\]])/) ? this.#point() : first);
        }
      }
    } while (!this.#take(/^\]/));
    if (required === '' && nested === '') return `[${isNegated ? '^' : ''}${members}]`;
    // The lookahead keeps overlapping alternatives from being tried again on a later failure.
    return `(?:(?${isNegated ? '!' : '='}${required}${union()})[^])`;
  }

  #set(): { members: string; isNegated: boolean } | undefined {
    const match = this.#take(/^\\(?:([dwshv])|(p)(?:\{([\w=]+)\}|([a-z])))/i);
    if (match === null) return undefined;
    const isNegated = /[A-Z]/.test(match[1] ?? match[2]!);
    const name = match[1]?.toLowerCase() ?? match[3] ?? match[4]!;
    if (SETS.has(name)) return { members: SETS.get(name)!, isNegated };
    const bare = name.replace(/^Is/, '');
    const members = [`\\p{${bare}}`, `\\p{Script=${bare.replace(/^script=/, '')}}`].find(
      (each) => compiled(each) !== undefined,
    );
    return { members: members ?? this.#refuse(`The class ${match[0]}`), isNegated };
  }

  #point(): number {
    if (!this.#take(/^\\/)) return this.#need(/^./su)[0].codePointAt(0)!;
    const pair = this.#take(/^u(d[89ab][\da-f]{2})\\u(d[c-f][\da-f]{2})/i);
    if (pair) return String.fromCharCode(Number.parseInt(pair[1]!, 16), Number.parseInt(pair[2]!, 16)).codePointAt(0)!;
    const hex = this.#take(/^(?:x([\da-fA-F]{2})|x\{([\da-fA-F]{1,6})\}|u([\da-fA-F]{4}))/);
    if (hex) return Number.parseInt(hex[1] ?? hex[2] ?? hex[3]!, 16);
    const octal = this.#take(/^0[0-3]?[0-7]{1,2}/);
    if (octal) return Number.parseInt(octal[0], 8);
    const [token] = this.#need(/^(?:c.|[tnfraeGXN]|[^a-zA-Z\d])/su);
    if (/^[GXN]/.test(token)) this.#refuse(`\\${token}`);
    return token[0] === 'c' ? token.charCodeAt(1) ^ 64 : (CONTROLS.get(token) ?? token.codePointAt(0)!);
  }

  /** Case is ignored by adding the other case, since JavaScript's flag cannot apply to a part of a pattern. */
  #range(first: number, last: number): string {
    let members = first === last ? escapedPoint(first) : `${escapedPoint(first)}-${escapedPoint(last)}`;
    const lastFolded = this.#flags.includes('i') ? Math.min(last, this.#flags.includes('u') ? 0xffff : 0x7f) : -1;
    for (let point = first; point <= lastFolded; point++) {
      const own = String.fromCharCode(point);
      for (const other of [own.toLowerCase(), own.toUpperCase()])
        if (other !== own && other.length === 1) members += escapedPoint(other.charCodeAt(0));
    }
    return members;
  }
}

function compiled(source: string): RegExp | undefined {
  try {
    return new RegExp(source, 'gu');
  } catch {
    return undefined;
  }
}

/** Undefined for a pattern that Java refuses too. It throws for one that only Java can run. */
export function javaRegex(pattern: string): JavaRegex | undefined {
  const translator = new Translator(pattern);
  try {
    const order = ['g0'];
    const source = translator
      .translate()
      .replace(/\(\?<([ag]\d+)>/g, (_, name: string) => {
        order.push(name);
        return '(';
      })
      .replace(/\\k<(\w+)>/g, (_, name: string) => (order.includes(name) ? `(?:\\${order.indexOf(name)})` : '[]'));
    const regex = compiled(source);
    return (
      regex && {
        regex,
        groups: Array.from({ length: translator.groupCount + 1 }, (_, i) => order.indexOf(`g${i}`)),
        names: translator.names,
      }
    );
  } catch (error) {
    if (error instanceof InvalidRegex) return undefined;
    throw error;
  }
}
