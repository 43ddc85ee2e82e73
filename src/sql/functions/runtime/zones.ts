import { zoneNamed } from '../../../formats/cells/zone.js';
import { DAY_MS } from './calendar.js';
import { remembering } from './remembering.js';

export interface TimeZone {
  readonly toInstant: (wallMs: number) => number;
  readonly toWall: (instantMs: number) => number;
}

/** Takes a region, or an offset as Java writes it: `+08:00`, `GMT+8`, `UTC-05:30`. It throws for any other name. */
export const timeZone = remembering((name: string): TimeZone => {
  const offset = /^(?:GMT|UTC)?([+-])(\d\d?)(?::?(\d\d))?$/.exec(name);
  const toInstant = zoneNamed(
    offset === null ? name : `${offset[1]}${offset[2]!.padStart(2, '0')}:${offset[3] ?? '00'}`,
  );
  const offsetMs = (wallMs: number) => wallMs - toInstant(wallMs);
  const toWall = (instantMs: number) => {
    // A zone changes its offset at most once in these two days. The earlier offset holds if it leads back to the instant.
    const [before, after] = [offsetMs(instantMs - DAY_MS), offsetMs(instantMs + DAY_MS)];
    if (before === after) return instantMs + before;
    const hasChanged = before < after ? offsetMs(instantMs + after) === after : offsetMs(instantMs + before) === after;
    return instantMs + (hasChanged ? after : before);
  };
  return { toInstant, toWall };
});
