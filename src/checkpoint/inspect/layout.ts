/** How one step's entries are keyed and read, from its schema. */

import { ALL_VIEWS } from '../../operators/generated-views.js';
import type { View } from '../../plan/state-view.js';
import { isScheduleSlot } from '../../state/timers/schedule.js';
import type { KeyedSnapshot } from '../stored/snapshot.js';

/** A view, and where its rows come among those of a key. The views of one list share a rank. */
export type RankedView = View & { readonly rank: number };

export interface StateLayout {
  readonly description: string;
  readonly key: readonly string[];
  /** 1 if the step has no key fields, so that its stored keys start with a placeholder. Otherwise 0. */
  readonly padding: number;
  /** How many leading fields of `key` determine the key group. Infinity if they do not. */
  readonly spreadBy: number;
  /** The views of each slot. The list is empty for an index, and undefined if the operator has no views at all. */
  readonly views: readonly (readonly RankedView[] | undefined)[];
  readonly states: readonly string[];
}

export function layoutOf({ schema, slots }: KeyedSnapshot): StateLayout {
  const shown = ALL_VIEWS.find(({ operator }) => operator === schema.operator)?.of(schema as never);
  const known = shown?.views.filter(({ slot }) => slots.includes(slot)) ?? [];
  const listOf = ({ slot }: View): string => slot.replace(/^#chunks of /, '');
  const ranked = known.map((view) => ({ ...view, rank: known.findIndex((each) => listOf(each) === listOf(view)) }));
  const views = slots.map((slot) => (isScheduleSlot(slot) ? [] : shown && ranked.filter((view) => view.slot === slot)));
  const states = shown
    ? [...new Set(known.filter(({ isUnused }) => !isUnused).map(({ state }) => state))]
    : slots.filter((slot) => !isScheduleSlot(slot));
  const members = shown?.member === undefined ? [] : [shown.member];
  const key = [...(shown?.key ?? schema.key), ...members];
  const isPadded = (shown?.key ?? schema.key).length === 0;
  const spreadBy = isPadded || shown?.key !== undefined ? Infinity : schema.spreadBy + members.length;
  const description = members.length === 0 ? schema.description : `the members of ${members[0]} in ${schema.part!.of}`;
  return { key, padding: Number(isPadded), spreadBy, description, views, states };
}
