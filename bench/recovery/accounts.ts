/** A keyed step that counts each key's updates beside an incompressible value, and the probes that check both. */
import { type Emit, type Flow, type Read, type Sink, type Source, valueState } from 'millrace';
import { mix } from '../events.js';
import { report } from './reports.js';

export const PROBES = 2000;

const UPDATE = -1;
const READ_EVENTS = 256;

export interface Operation {
  readonly key: number;
  /** For a probe, how many updates the key must have had. */
  readonly expected: number;
}

/** Which key event `i` updates. */
export type KeyOf = (i: number) => number;

/** A position is the number of events read. */
export function* updates(keyOf: KeyOf, from: number, to: number): Generator<Read<Operation, number>> {
  for (let first = from; first < to; first += READ_EVENTS) {
    const length = Math.min(READ_EVENTS, to - first);
    const records = Array.from({ length }, (_, i) => ({ key: keyOf(first + i), expected: UPDATE }));
    yield { records, position: first + length };
  }
}

/** Probes the keys of events spread from `from` up to `to`, for what the events before `position` made of them. */
export function probes(keyOf: KeyOf, position: number, from: number, to: number): Read<Operation, number> {
  const keys = Array.from({ length: PROBES }, (_, n) => keyOf(from + Math.floor((n * (to - from)) / PROBES)));
  const counts = new Map(keys.map((key) => [key, 0]));
  for (let i = 0; i < position; i++) {
    const key = keyOf(i);
    if (counts.has(key)) counts.set(key, counts.get(key)! + 1);
  }
  return { records: keys.map((key) => ({ key, expected: counts.get(key)! })), position };
}

function noise(key: number, sizeBytes: number): Uint8Array {
  const words = new Int32Array(sizeBytes >> 2);
  const seed = mix(key + 1);
  for (let i = 0; i < words.length; i++) words[i] = mix(seed ^ mix(i));
  return new Uint8Array(words.buffer);
}

const verdicts: Sink<boolean> = {
  guarantee: 'at-least-once',
  open: () => ({
    write(records) {
      const right = records.filter(Boolean).length;
      report({ kind: 'probed', right, wrong: records.length - right });
    },
  }),
};

/** The source has one split, so that a probe reaches its key after all the updates that were read before it. */
export function keepAccounts(flow: Flow, source: Source<Operation, number>, valueBytes: number): void {
  let isFirst = true;
  flow
    .from('operations', source)
    .keyBy('key')
    .process('accounts', {
      state: { account: valueState<{ updates: number; value: Uint8Array }>() },
      onRecord({ key, expected }, { state }, emit: Emit<boolean>) {
        const { updates, value } = state.account.get() ?? { updates: 0, value: noise(key, valueBytes) };
        if (expected === UPDATE) state.account.set({ updates: updates + 1, value });
        else emit(updates === expected && Buffer.compare(value, noise(key, valueBytes)) === 0);
        if (isFirst) report({ kind: 'processing', at: Date.now() });
        isFirst = false;
      },
    })
    .to('verdicts', verdicts);
}
