/** A keyed step in words, written and read back. Checkpoints hold the words, so they are a stored format. */
import { durationText } from '../../base/duration.js';
import { describeWindow } from '../../contracts/windows.js';
import {
  type AggregatorSpec,
  accessorOf,
  columnsOf,
  groupedTableOf,
  type KeyedStep,
  memberOf,
  type TableStep,
} from '../../plan/logical.js';

/** What gives a step's stored state its meaning. State is only restored into a step with the same signature. */
export function signatureOf(step: KeyedStep): string {
  if (step.kind === 'window' && step.declared !== undefined) return signatureOf(step.declared);
  const keys = [step.key, ...(step.rightKey ? [step.rightKey] : [])].map((key) => JSON.stringify(key).slice(1, -1));
  return [`keyBy(${keys.join(' and ')})`, ...wordsOf(step)].filter(Boolean).join(' ');
}

function wordsOf(step: KeyedStep): (string | false)[] {
  if (step.kind === 'external lookup') return [`${step.kind} in ${step.table.fields} fields`];
  if ('order' in step) {
    const spread = (step.spreadBy ?? Infinity) < step.key.length && `spread by ${step.spreadBy}`;
    return [
      step.kind === 'table' ? describeMerge(step) : step.kind,
      spread,
      step.order === 'event' && 'in event order',
    ];
  }
  const clock = step.clock === 'wall' && 'on the wall clock';
  if (step.kind === 'join')
    return [step.isOuter ? 'left join' : 'join', `from ${step.fromMs}ms to ${step.toMs}ms`, clock];
  const { fn } = step;
  return [
    describeWindow(step.window),
    clock,
    step.latenessMs > 0 && `lateness ${step.latenessMs}ms`,
    step.trigger !== undefined && `trigger ${step.trigger.kind}`,
    step.evictor !== undefined && 'with an evictor',
    fn.kind === 'aggregate' ? describeColumns(step) : fn.kind,
    fn.kind === 'first' && fn.bloom !== undefined && `by a Bloom filter for ${fn.bloom.expected} at ${fn.bloom.error}`,
  ];
}

function describeMerge(step: TableStep): string {
  const { merge } = step;
  if (merge.kind === 'latest') return merge.sequence === undefined ? 'latest' : 'latest by sequence';
  if (merge.kind === 'patch') return 'patch';
  if (merge.kind === 'aggregate') return `aggregate ${describeColumns(step)}`;
  // A group takes a row back by the same fields that it took it in by.
  const fields = Object.values(merge.columns)
    .map(accessorOf)
    .filter((of) => typeof of === 'string');
  return `aggregate ${describeColumns(step)} of ${JSON.stringify(fields)} in ${JSON.stringify(groupedTableOf(step)!.id)}`;
}

function describeColumns(step: KeyedStep): string {
  const columns = Object.entries(columnsOf(step));
  return `{${columns.map(([name, column]) => `${JSON.stringify(name)}: ${describeAggregator(column)}`).join(', ')}}`;
}

export function describeAggregator(spec: AggregatorSpec): string {
  return memberOf(spec)?.label ?? spec.kind;
}

/** An aggregate's name, and its kind as a signature has it. */
export type NamedAggregate = readonly [name: string, kind: string];

type Form =
  | { readonly kind: 'unknown' }
  | { readonly kind: 'process' | 'lookup'; readonly isInEventOrder: boolean }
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

/** Reads back what `signatureOf` has written. */
export function meaningOf(signature: string): Meaning {
  const [, fields = '', rest = ''] = KEYED.exec(signature) ?? [];
  const key = JSON.parse(`[${fields}]`) as string[];
  const keyed = { key, spreadBy: key.length };
  const ordered = (CALLBACK.exec(rest) ?? TABLE.exec(rest))?.groups;
  if (ordered !== undefined) {
    const { kind, merge, table, spread, order = '' } = ordered;
    const spreadBy = Number(spread ?? key.length);
    if (kind === 'process' || kind === 'lookup') {
      return { kind, key, spreadBy, description: kind + order, isInEventOrder: order !== '' };
    }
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

function aggregatesIn(text: string): NamedAggregate[] {
  return [...text.matchAll(new RegExp(AGGREGATE, 'gs'))].map(([, name, kind]) => [JSON.parse(name!), kind!]);
}

function aggregatesText(aggregates: readonly NamedAggregate[]): string {
  return aggregates.map(([name, kind]) => (name === kind ? name : `${name} (${kind})`)).join(', ');
}

function shortened(text: string): string {
  return text.replace(/(?<![\w.])(\d+)ms\b/g, (_, ms) => durationText(Number(ms)));
}
