/** How one step's entries are keyed and read, from its signature and the names of its slots alone. */
import { declaredId, PART_OF } from '../../plan/logical.js';
import { type Meaning, meaningOf } from '../stored/version-2.js';
import { DISCARDED, TO_DISCARD } from '../../state/cache/restoration.js';
import type { Manifest } from '../stored/manifest.js';
import type { KeyedSnapshot } from '../stored/snapshot.js';
import { processViews } from '../../operators/process/views.js';
import { tableViews } from '../../operators/table/views.js';
import { atTime, listViews, type View } from '../../plan/state-view.js';
import { type Stage, windowViews } from '../../operators/window/views.js';

/** A view, and where its rows come among those of a key. The views of one list share a rank. */
export type RankedView = View & { readonly rank: number };

export interface Layout {
  readonly description: string;
  readonly key: readonly string[];
  /** 1 if a stored key starts with a field that only stands in for a key, and otherwise 0. */
  readonly padding: number;
  /** How many leading fields of `key` tell the key group. Infinity if none do. */
  readonly spreadBy: number;
  /** By slot number. An index has none, and a slot that is not understood has undefined. */
  readonly views: readonly (readonly RankedView[] | undefined)[];
  readonly states: readonly string[];
}

/** The slots that only help to find, order or expire what others hold. */
const INDEX =
  /^#(?:(?:event|wall|history|early) (?:near|\d+)|merged|positions|early|(?:chunks of )?prefixes|(?:links|heap|residue|numbers|list|chunks of #list) of .*)$/s;

export function layoutOf({ steps }: Manifest, { id, signature, slots }: KeyedSnapshot): Layout {
  const meaning = meaningOf(signature);
  const aggregates = meaning.kind === 'window' ? meaning.aggregates : [];
  const spread = aggregates
    .map(([name]) => name)
    .filter((name) => steps.some((step) => step.id === declaredId(id) + PART_OF + name));
  const part = spread.findIndex((name) => id === declaredId(id) + PART_OF + name);
  const stage = spread.length === 0 ? 'whole' : part < 0 ? 'last' : part === 0 ? 'first part' : 'later part';
  const known = viewsOf(meaning, slots, stage).filter(({ slot }) => slots.includes(slot));
  const listOf = ({ slot }: View): string => slot.replace(/^#chunks of /, '');
  const ranked = known.map((view) => ({ ...view, rank: known.findIndex((each) => listOf(each) === listOf(view)) }));
  const views = slots.map((slot) => {
    if (INDEX.test(slot) || slot === DISCARDED || slot === TO_DISCARD) return [];
    const own = ranked.filter((view) => view.slot === slot);
    return own.length > 0 ? own : undefined;
  });
  // Every table has a history, and only a lookup in event order fills it.
  const looksBack = steps.some((step) => step.kind === 'keyed' && isLookupInEventOrder(meaningOf(step.signature)));
  const used = known.filter((view) => looksBack || listOf(view) !== '#history');
  const states = [...new Set([...used.map(({ state }) => state), ...slots.filter((_, i) => views[i] === undefined)])];
  const description = part < 0 ? meaning.description : `the members of ${spread[part]} in ${declaredId(id)}`;
  return { ...keyOf(meaning, spread[part]), description, views, states };
}

function isLookupInEventOrder(meaning: Meaning): boolean {
  return meaning.kind === 'lookup' && meaning.isInEventOrder;
}

function keyOf(meaning: Meaning, member: string | undefined): Pick<Layout, 'key' | 'padding' | 'spreadBy'> {
  const { key, spreadBy } = meaning;
  if (meaning.kind === 'external lookup') {
    const fields = Array.from({ length: meaning.fields }, (_, i) => key[i] ?? `field ${i + 1}`);
    return { key: fields, padding: 0, spreadBy: Infinity };
  }
  if (meaning.kind === 'window' && meaning.fn === 'bloom') return { key: [], padding: 1, spreadBy: Infinity };
  const members = member === undefined ? [] : [member];
  if (meaning.kind === 'unknown') return { key, padding: 0, spreadBy: Infinity };
  if (key.length === 0) return { key: members, padding: 1, spreadBy: Infinity };
  return { key: [...key, ...members], padding: 0, spreadBy: spreadBy + members.length };
}

function viewsOf(meaning: Meaning, slots: readonly string[], stage: Stage): View[] {
  const waiting = listViews('#waiting', 'waiting', (time, value) => ({ ...atTime(time), value }));
  switch (meaning.kind) {
    case 'process':
      return [...slots.flatMap((slot) => processViews(slot, meaning.key.length > 0)), ...waiting];
    case 'lookup':
      return waiting;
    case 'table':
      return [...tableViews(meaning, slots), ...waiting];
    case 'window':
      return windowViews(meaning, slots, stage);
    case 'join':
      return [
        ...joinViews('#left', 'left', meaning.toMs),
        ...joinViews('#lonely', 'unpaired left', meaning.toMs),
        ...joinViews('#right', 'right', -meaning.fromMs),
      ];
    case 'external lookup': {
      const part = "raw, in the connector's form";
      return [{ slot: '#rows', state: 'row', width: 2, read: ({ object }) => [{ part, value: object, isRaw: true }] }];
    }
    default:
      return [];
  }
}

function joinViews(slot: string, state: string, keepMs: number): View[] {
  return listViews(slot, state, (stamp, value) => ({
    ...atTime(stamp - Math.max(keepMs, 0)),
    value,
    expiresAt: stamp,
  }));
}
