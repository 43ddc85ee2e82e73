import { copyLeadingFields, Key, KeyExtender } from '../../../data/stored/key.js';
import type { OperatorContext } from '../../../plan/operator.js';
import { TO_DISCARD } from '../../../state/cache/restoration.js';
import type { StateTable } from '../../../state/cache/state-table.js';
import { ChunkedLists } from '../../../state/collections/chunked-lists.js';
import { ObjectFormat } from '../../../state/rows/object-format.js';
import { isScheduleSlot } from '../../../state/timers/schedule.js';
import { convertWindows } from '../changed-aggregates.js';
import type { LiveWindow } from '../contents.js';
import type { WindowStep } from '../step.js';
import { Aggregates, type Contents, Records } from './contents.js';

type Moved = (table: StateTable, row: number, key: Key, window: LiveWindow) => void;

/**
 * Migrates the aligned windows that a manifest of version 2 has in the layout of `triggered-window.ts`: a row and an
 * internal timer for each key and window.
 */
export class KeyWindows {
  private readonly windows: StateTable;
  private readonly lists: ChunkedLists;

  private constructor(
    step: WindowStep,
    private readonly context: OperatorContext,
  ) {
    const { state } = context;
    this.windows = state.declareTable('#windows', 1, 'entries', new ObjectFormat('live'));
    this.lists = new ChunkedLists(state, '#records');
    for (const [slot, name] of state.slotNames.entries()) if (isScheduleSlot(name)) state.slotNames[slot] = TO_DISCARD;
    convertWindows(step, context, this.windows);
  }

  /** Returns undefined unless the restored state has that layout. */
  static of(step: WindowStep, context: OperatorContext): KeyWindows | undefined {
    return context.state.slotNames.some(isScheduleSlot) ? new KeyWindows(step, context) : undefined;
  }

  async moveTo(contents: Contents, tableOf: (start: number) => StateTable, moved: Moved): Promise<void> {
    const { state, keys } = this.context;
    const [stored, listKeys] = [new Key(), new KeyExtender()];
    for (const page of state.drain(this.windows)) {
      for (let row = 0; row < page.rows.end; row++) {
        if (!page.holdsValue(row)) continue;
        const key = copyLeadingFields(page.rows.keyOf(row, stored), keys.fields.length, keys.key);
        const [window] = page.objectOf(row) as [LiveWindow];
        const table = tableOf(window.start);
        if (contents instanceof Records) {
          for (const chunk of this.lists.chunksOf(listKeys.of(stored, window.contents![0]))) {
            for (let i = 0; i < chunk.length; i += 2)
              contents.listsOf(table).push(key, chunk[i] as number, chunk[i + 1]);
            await state.makeRoom();
          }
        } else {
          const width = contents instanceof Aggregates ? contents.aggregation.width : 0;
          const made = table.create(key);
          for (let i = 0; i < width; i++) table.setColumn(made, i, window.contents![i] as number);
          if (window.contents!.length > width) table.setObject(made, window.contents!.slice(width));
          table.changed(made);
        }
        const found = table.find(key);
        moved(table, found, key, window);
        table.changed(found);
      }
      await state.makeRoom();
    }
    state.drop(this.lists.heads);
    state.drop(this.lists.chunks);
  }
}
