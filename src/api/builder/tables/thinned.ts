/** Thins a table's changes to one for each key and interval. Each has the first `before` and the last `after`. */

import { checkChoice, checkOptions } from '../../../base/check.js';
import { type Duration, durationMs } from '../../../base/duration.js';
import { inPlace } from '../../../base/errors.js';
import type { TableChange } from '../../../operators/table/step.js';
import type { ValueState } from '../../../state/collections/value-state.js';
import type { Timer } from '../../../state/timers/timer-state.js';
import { timer, valueState } from '../../state.js';
import type { Emit } from '../../types.js';
import { tumbling } from '../../windows.js';
import type { KeyedBuilder } from '../keyed.js';
import type { StreamBuilder } from '../stream.js';

interface ThinState {
  readonly state: { readonly pending: ValueState<{ change: TableChange; end: number }>; readonly due: Timer<void> };
}

const joined = (earlier: TableChange, later: TableChange): TableChange => ({ ...later, before: earlier.before });

/** A row that has come and gone within an interval gives nothing. */
const shown = (change: TableChange): TableChange[] => ((change.before ?? change.after) === undefined ? [] : [change]);

export function thinned(
  changes: KeyedBuilder,
  id: string,
  every: Duration,
  options: { clock?: unknown },
): StreamBuilder {
  const [everyMs, clock] = inPlace({ step: id }, () => {
    checkOptions('thin', options, ['clock']);
    return [
      durationMs('The interval', every, 'positive'),
      checkChoice('`clock`', options.clock, ['wall', 'event']),
    ] as const;
  });
  if (clock === 'wall') return changes.window(tumbling(every), { clock }).reduce(id, joined, shown);
  // A window would drop the changes that are late, and could put those of one key out of order.
  return changes.process(id, {
    state: { pending: valueState(), due: timer() },
    onRecord(change: TableChange, { state }: ThinState, emit: Emit<TableChange>) {
      const held = state.pending.get();
      const end = Math.max((Math.floor(change.at / everyMs) + 1) * everyMs, held?.end ?? -Infinity);
      if (held !== undefined && held.end < end) shown(held.change).forEach(emit);
      state.pending.set({ change: held?.end === end ? joined(held.change, change) : change, end });
      if (held?.end !== end) state.due.set(end - 1);
    },
    onTimer(_timer: unknown, { state }: ThinState, emit: Emit<TableChange>) {
      shown(state.pending.get()!.change).forEach(emit);
      state.pending.clear();
    },
  });
}
