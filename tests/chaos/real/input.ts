/** The job's input: lanes of events, each read by one split. Lane 0 is a CSV file, and the others are generated. */
import { seeded } from '../../runtime/jobs-on-threads/model.js';

export const LANES = 4;
export const LANE_EVENTS = 1536;
export const CSV_FILE = 'events.csv';
const LINE_BYTES = 1024;
const HOT_ACCOUNTS = 3;
const COLD_ACCOUNTS = 300;
const START_MS = Date.parse('2024-03-01T00:00:00Z');

export interface Event {
  readonly id: number;
  /** An account keeps to one lane, so the order of its events is fixed. */
  readonly account: string;
  readonly value: number;
  /** Rises with `id`, so no event is late and no two are tied. */
  readonly at: number;
}

export function eventOf(seed: number, id: number): Event {
  const random = seeded(Math.imul(id, 0x9e3779b1) ^ seed);
  const account = random(5) === 0 ? `hot${random(HOT_ACCOUNTS)}` : `cold${random(COLD_ACCOUNTS)}`;
  return { id, account: `${id % LANES}-${account}`, value: random(1_000_000), at: START_MS + id * 10 };
}

/** These are rare, so that one sink has nothing to prepare at most checkpoints. */
export function isMalformed(id: number): boolean {
  return id % (LANES * 173) === 0;
}

/** Long lines make for few events in a block, and so for many places where a checkpoint can fall. */
export function csvText(seed: number): string {
  const lines = Array.from({ length: LANE_EVENTS }, (_, index) => {
    const { id, account, value, at } = eventOf(seed, index * LANES);
    return `${id},${account},${isMalformed(id) ? 'none' : value},${at},`.padEnd(LINE_BYTES - 1, 'x');
  });
  return `id,account,value,at,note\n${lines.join('\n')}\n`;
}
