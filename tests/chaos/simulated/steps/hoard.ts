import { type Emit, listState } from 'millrace';
import type { Event } from '../event.js';
import type { Node, Parts } from '../step.js';

/**
 * A step without keys that holds records back in each worker's list. When one comes out depends on timing, so it is
 * the last step of its branch, and is compared only once sweeps have emptied the lists.
 */
export function hoard(input: Node, { streamOf, sweeps }: Parts) {
  return streamOf(input)
    .union(sweeps())
    .process('hoard', {
      state: { held: listState<Event>() },
      onRecord(record, { state: { held } }, emit: Emit<Event>) {
        if (record !== 'sweep') held.push(record);
        if (record !== 'sweep' && record.value % 50 !== 0) return;
        for (const event of held.items) emit(event);
        held.clear();
      },
    });
}
