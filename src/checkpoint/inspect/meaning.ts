/** Reads back what `signatureOf` has written of a step. */
import { durationText } from '../../core/duration.js';
import { type CalendarUnit, periodFinder } from '../../core/periods.js';
import type { WindowSpec } from '../../core/window-spec.js';

/** An aggregate's name, and its kind as a signature has it. */
export type NamedAggregate = readonly [name: string, kind: string];

type Form =
  | { readonly kind: 'process' | 'lookup' | 'unknown' }
  | { readonly kind: 'external lookup'; readonly fields: number }
  | { readonly kind: 'join'; readonly fromMs: number; readonly toMs: number }
  | {
      readonly kind: 'table';
      readonly hasSequence: boolean;
      /** For a `groupBy`: the id of its table. */
      readonly grouped: string | undefined;
      readonly aggregates: readonly NamedAggregate[] | undefined;
    }
  | {
      readonly kind: 'window';
      readonly window: string;
      readonly fn: 'aggregate' | 'reduce' | 'process' | 'coGroup' | 'first' | 'bloom';
      readonly aggregates: readonly NamedAggregate[];
    };

export type Meaning = Form & {
  readonly key: readonly string[];
  /** How many leading fields of the key pick its key group. */
  readonly spreadBy: number;
  readonly description: string;
};

const TEXT = String.raw`"(?:[^"\\]|\\.)*"`;
const TEXTS = `(?:${TEXT}(?:,${TEXT})*)?`;
const AGGREGATE = `(${TEXT}): ([^,{}"]+)`;
const AGGREGATES = String.raw`\{(?:${TEXT}: [^,{}"]+(?:, )?)*\}`;
const ORDER = String.raw`(?: spread by (?<spread>\d+))?(?<order> in event order)?$`;

const KEYED = new RegExp(String.raw`^keyBy\((${TEXTS})(?: and ${TEXTS})?\) (.*)$`, 's');
const CALLBACK = new RegExp(`^(?<kind>process|lookup)${ORDER}`);
const TABLE = new RegExp(
  `^(?:(?<merge>latest by sequence|latest|patch)|aggregate (?<aggregates>${AGGREGATES})` +
    String.raw`(?: of \[${TEXTS}\] in (?<table>${TEXT}))?)${ORDER}`,
  's',
);
const JOIN = /^(?<join>(?:left )?join) from (?<from>\S+)ms to (?<to>\S+)ms(?<clock> on the wall clock)?$/;
const WINDOW = new RegExp(
  String.raw`^(?<window>(?:tumbling|sliding|calendar|countWindow|session)\([^)]*\))(?<options>.*?) ` +
    `(?:(?<aggregates>${AGGREGATES})|(?<fn>reduce|process|coGroup|first)(?<bloom> by a Bloom filter for \\S+ at \\S+)?)$`,
  's',
);

export function meaningOf(signature: string): Meaning {
  const [, fields = '', rest = ''] = KEYED.exec(signature) ?? [];
  const key = JSON.parse(`[${fields}]`) as string[];
  const keyed = { key, spreadBy: key.length };
  const ordered = (CALLBACK.exec(rest) ?? TABLE.exec(rest))?.groups;
  if (ordered !== undefined) {
    const { kind, merge, table, spread, order = '' } = ordered;
    const spreadBy = Number(spread ?? key.length);
    if (kind === 'process' || kind === 'lookup') return { kind, key, spreadBy, description: kind + order };
    const aggregates = merge === undefined ? aggregatesIn(ordered.aggregates!) : undefined;
    const grouped = table === undefined ? undefined : (JSON.parse(table) as string);
    const what = grouped === undefined ? 'table' : `groups of ${grouped}`;
    const description = `${what}: ${merge ?? aggregatesText(aggregates!)}${order}`;
    const hasSequence = merge === 'latest by sequence';
    return { kind: 'table', key, spreadBy, description, aggregates, hasSequence, grouped };
  }
  const join = JOIN.exec(rest)?.groups;
  if (join !== undefined) {
    return { kind: 'join', ...keyed, fromMs: Number(join.from), toMs: Number(join.to), description: shortened(rest) };
  }
  const window = WINDOW.exec(rest)?.groups;
  if (window !== undefined) {
    const aggregates = aggregatesIn(window.aggregates ?? '');
    const fn = (window.bloom ? 'bloom' : (window.fn ?? 'aggregate')) as Extract<Form, { kind: 'window' }>['fn'];
    const what = window.fn === undefined ? aggregatesText(aggregates) : window.fn + (window.bloom ?? '');
    const description = `${shortened(window.window!.replace(', offset 0ms', '') + window.options)}: ${what}`;
    return { kind: 'window', ...keyed, window: window.window!, fn, aggregates, description };
  }
  const [, external] = /^external lookup in (\d+) fields$/.exec(rest) ?? [];
  if (external === undefined) return { kind: 'unknown', ...keyed, description: signature };
  return { kind: 'external lookup', ...keyed, fields: Number(external), description: 'lookup in an outside table' };
}

/** Undefined for sessions and count windows, whose bounds do not follow from it. */
export function alignedSpecOf(window: string): WindowSpec | undefined {
  const [, unit, zone] = /^calendar\((\w+), (.*)\)$/.exec(window) ?? [];
  if (unit !== undefined && zone !== undefined) {
    let find: ReturnType<typeof periodFinder> | undefined;
    // Making one loads Temporal, which a mere list of steps can do without.
    const periodOf: NonNullable<typeof find> = (time) => {
      find ??= periodFinder(unit as CalendarUnit, zone);
      return find(time);
    };
    return { kind: 'calendar', unit, zone, start: (time) => periodOf(time).start, end: (time) => periodOf(time).end };
  }
  const [, size, every, offset] =
    /^(?:tumbling|sliding)\((\S+)ms,(?: every (\S+)ms,)? offset (\S+)ms\)$/.exec(window) ?? [];
  if (size === undefined) return undefined;
  const sizes = { sizeMs: Number(size), offsetMs: Number(offset) };
  return every === undefined ? { kind: 'tumbling', ...sizes } : { kind: 'sliding', ...sizes, everyMs: Number(every) };
}

function aggregatesIn(text: string): NamedAggregate[] {
  return [...text.matchAll(new RegExp(AGGREGATE, 'gs'))].map(([, name, kind]) => [JSON.parse(name!), kind!]);
}

function aggregatesText(aggregates: readonly NamedAggregate[]): string {
  return aggregates.map(([name, kind]) => (name === kind ? name : `${name} (${kind})`)).join(', ');
}

function shortened(text: string): string {
  return text.replace(/(?<![\w.])(\d+)ms\b/g, (_, ms) => durationText(Number(ms)));
}
