/**
 * Reads a manifest of version 2, which has no schemas. It describes each keyed step in a sentence, such as
 * `keyBy("shop") tumbling(60000ms, offset 0ms) {"n": count}`, and the rest follows from the names of its slots.
 */

import { KEEPER_ID } from '../../contracts/internal/external-table.js';
import { describeJoin } from '../../operators/join/step.js';
import { withCompanions } from '../../operators/process/slot-names.js';
import type {} from '../../operators/shared/aggregates.js';
import { orderText } from '../../operators/shared/words.js';
import { describeTable, type TableLayout, type TableSettings } from '../../operators/table/step.js';
import { PART_OF } from '../../operators/window/distinct/spread.js';
import { describeWindow, type WindowSettings } from '../../operators/window/schema.js';
import type { NamedAggregate, Schema, StateSchema } from '../../plan/stored/schema.js';
import type { Manifest } from './manifest.js';
import type { KeyedSnapshot, StepSnapshot } from './snapshot.js';

type OldSnapshot = KeyedSnapshot & { readonly signature: string };
type Own = Pick<Schema, 'operator' | 'settings' | 'description'> & Partial<Schema>;

const TEXT = String.raw`"(?:[^"\\]|\\.)*"`;
const TEXTS = `(?:${TEXT}(?:,${TEXT})*)?`;
const AGGREGATE = `(${TEXT}): ([^,{}"]+)`;
const AGGREGATES = String.raw`\{(?:${TEXT}: [^,{}"]+(?:, )?)*\}`;
const ORDER = String.raw`(?: spread by (?<spread>\d+))?(?<order> in event order)?$`;

const KEYED = new RegExp(String.raw`^keyBy\((${TEXTS})(?: and (${TEXTS}))?\) (.*)$`, 's');
const CALLBACK = new RegExp(`^(?<kind>process|lookup)${ORDER}`);
const TABLE = new RegExp(
  `^(?:(?<merge>latest by sequence|latest|patch)|aggregate (?<aggregates>${AGGREGATES})` +
    String.raw`(?: of (?<fields>\[${TEXTS}\]) in (?<table>${TEXT}))?)${ORDER}`,
  's',
);
const JOIN = /^(?<left>left )?join from (?<from>\S+)ms to (?<to>\S+)ms(?<wall> on the wall clock)?$/;
const WINDOW = new RegExp(
  String.raw`^(?<kind>\w+)\((?<bounds>[^)]*)\)(?<wall> on the wall clock)?(?: lateness (?<lateness>\d+)ms)?` +
    '(?: trigger (?<trigger>.*?))?(?<evictor> with an evictor)? ' +
    String.raw`(?:(?<aggregates>${AGGREGATES})|(?<fn>reduce|process|coGroup|first)(?: by a Bloom filter for (?<expected>\S+) at (?<error>\S+))?)$`,
  's',
);
const FORM = String.raw`event|wall|count|sum|min|max|mean|fold|distinct|bitmap of \d+ bits|HyperLogLog at [^,)]+`;
const SLOT = new RegExp(
  String.raw`^(value|list|map|reducing|aggregating|timer)(?: \((${FORM})?(?:, )?(?:(event|wall) ttl)?\))? (.*)$`,
  's',
);

export function fromVersion2(manifest: Manifest): Manifest {
  const keyed = manifest.steps.filter((step): step is OldSnapshot => step.kind === 'keyed');
  const steps = manifest.steps.map((step): StepSnapshot => {
    if (step.kind !== 'keyed') return step.kind === 'sink' ? { ...step, isInternal: step.id === KEEPER_ID } : step;
    const { signature, ...rest } = step as OldSnapshot;
    const [, left, right, words] = KEYED.exec(signature)!;
    const [key, rightKey] = [left, right].map((fields) =>
      fields === undefined ? undefined : JSON.parse(`[${fields}]`),
    );
    const own =
      orderedIn(words!, step.slots, keyed) ?? joinIn(words!) ?? windowIn(words!, step, keyed) ?? externalIn(words!);
    return { ...rest, schema: { ...own, key, rightKey, spreadBy: own.spreadBy ?? key.length } };
  });
  return { ...manifest, steps };
}

function orderedIn(words: string, slots: readonly string[], all: readonly OldSnapshot[]): Own | undefined {
  const found = (CALLBACK.exec(words) ?? TABLE.exec(words))?.groups;
  if (found === undefined) return undefined;
  const { kind, table } = found;
  const order = found.order ? 'event' : 'arrival';
  const spread = found.spread === undefined ? {} : { spreadBy: Number(found.spread) };
  if (kind !== undefined) {
    const own = kind === 'process' ? { states: slots.flatMap(stateIn) } : { isDisposable: order === 'arrival' };
    return { operator: kind, settings: { order }, description: kind + orderText(order), ...spread, ...own };
  }
  const builtFrom = table === undefined ? undefined : [JSON.parse(table)];
  const merge = (found.merge ?? (builtFrom ? 'groupBy' : 'aggregate')) as TableSettings['merge'];
  const own = { settings: { merge, order }, aggregates: aggregatesIn(found.aggregates), builtFrom } as const;
  const layout: TableLayout = {
    ttl: (['event', 'wall'] as const).find((clock) => slots.includes(`#rows (${clock} ttl)`)),
    keepsHistory: all.some(({ signature }) => /\) lookup.* in event order$/.test(signature)),
  };
  return {
    operator: 'table',
    ...own,
    description: describeTable(own),
    layout,
    groupedFields: found.fields && JSON.parse(found.fields),
    mayBeKept: builtFrom === undefined,
    ...spread,
  };
}

function stateIn(slot: string): StateSchema[] {
  const [, kind, form = '', ttl, name] = SLOT.exec(slot) ?? [];
  return name === undefined ? [] : [{ name, kind: kind!, form, ttl, slots: withCompanions(slot) }];
}

function joinIn(words: string): Own | undefined {
  const { left, from, to, wall } = JOIN.exec(words)?.groups ?? {};
  const settings = {
    clock: wall ? 'wall' : 'event',
    fromMs: Number(from),
    toMs: Number(to),
    isOuter: Boolean(left),
  } as const;
  return from === undefined ? undefined : { operator: 'join', settings, description: describeJoin(settings) };
}

function windowIn(words: string, { id, slots }: KeyedSnapshot, all: readonly OldSnapshot[]): Own | undefined {
  const found = WINDOW.exec(words)?.groups;
  if (found === undefined) return undefined;
  const settings: WindowSettings = {
    window: boundsIn(found.kind!, found.bounds!),
    clock: found.wall ? 'wall' : 'event',
    latenessMs: Number(found.lateness ?? 0),
    trigger: found.trigger,
    hasEvictor: Boolean(found.evictor),
    fn: (found.fn ?? 'aggregate') as WindowSettings['fn'],
    bloom: found.error === undefined ? undefined : { expected: Number(found.expected), error: Number(found.error) },
  };
  const aggregates = aggregatesIn(found.aggregates);
  const [of, member] = id.split(PART_OF) as [string, string?];
  const [first] = aggregates?.find(([name]) => all.some((step) => step.id === of + PART_OF + name)) ?? [];
  const tells = {
    '#seen': 'keys',
    '#sessions': 'sessions',
    '#records': 'records',
    '#event near': 'accumulators',
    '#panes': 'panes',
  };
  const [, storage = 'windows'] = Object.entries(tells).find(([slot]) => slots.includes(slot)) ?? [];
  const layout = { storage: settings.window.kind === 'count' ? 'counts' : storage, member };
  const part = first === undefined ? undefined : { of, isFirst: member === first };
  return {
    operator: 'window',
    settings,
    description: describeWindow(settings, aggregates),
    layout,
    part,
    aggregates: member === undefined ? aggregates : undefined,
  };
}

function boundsIn(kind: string, bounds: string): WindowSettings['window'] {
  const parts = bounds.split(', ');
  const [a, b, c] = parts.map((part) => Number.parseFloat(part.replace(/^(?:every|offset) /, ''))) as [
    number,
    number,
    number,
  ];
  if (kind === 'tumbling') return { kind, sizeMs: a, offsetMs: b };
  if (kind === 'sliding') return { kind, sizeMs: a, everyMs: b, offsetMs: c };
  if (kind === 'calendar') return { kind, unit: parts[0]!, zone: parts[1]! };
  return kind === 'session' ? { kind, gapMs: Number.isNaN(a) ? undefined : a } : { kind: 'count', size: a, every: b };
}

function externalIn(words: string): Own {
  const settings = { fields: Number(/\d+/.exec(words)![0]) };
  return { operator: 'external lookup', settings, description: 'lookup in an outside table', isDisposable: true };
}

function aggregatesIn(text: string | undefined): NamedAggregate[] | undefined {
  if (text === undefined) return undefined;
  return [...text.matchAll(new RegExp(AGGREGATE, 'gs'))].map(([, name, kind]) => [JSON.parse(name!), kind!]);
}
