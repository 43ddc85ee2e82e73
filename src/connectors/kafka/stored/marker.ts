/**
 * A marker is the number of the last checkpoint that a sink has published. It is stored as a group's committed offset
 * for partition 0. Version 1 had the number as the offset, which tools took for a consumer that lags. Version 2 has it
 * in the offset's note, and the partition's end as the offset.
 */
import { MillraceError, show } from '../../../base/errors.js';
import type { Stored } from '../offsets.js';

const VERSION_1 = 'millrace marker 1';
const VERSION_2 = /^millrace marker 2: checkpoint (\d+)$/;

export function markerOf(checkpoint: number, endOffset: number): Stored {
  return { offset: endOffset, note: `millrace marker 2: checkpoint ${checkpoint}` };
}

export function checkpointIn({ offset, note }: Stored, group: string): number {
  if (note === VERSION_1) return offset;
  const digits = VERSION_2.exec(note)?.[1];
  if (digits !== undefined) return Number(digits);
  throw new MillraceError(
    `The marker in the group ${group} is noted as ${show(note)}, and this release reads versions 1 and 2. Upgrade Millrace, and let no consumer use that group.`,
  );
}
