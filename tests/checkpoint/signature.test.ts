/** The stored text itself is held by the fixtures. Here each reader is held to its writer. */
import { expect, test } from 'vitest';
import type { AlignedSpec } from '../../src/contracts/windows.js';
import { slotNameOf } from '../../src/operators/process/slot-names.js';
import type { SlotSpec } from '../../src/operators/process/step.js';
import { describeWindow } from '../../src/operators/window/schema.js';

test.each<AlignedSpec>([
  { kind: 'tumbling', sizeMs: 60_000, offsetMs: -5 },
  { kind: 'sliding', sizeMs: 60_000, everyMs: 1000, offsetMs: 0 },
])('a $kind window is read back as it was', (spec) => {
  expect(alignedSpecOf(describeWindow(spec))).toEqual(spec);
});

const TTL = { ttlMs: 1, clock: 'wall', refreshesOnRead: false } as const;

test.each<[SlotSpec, form: string]>([
  [{ kind: 'timer', clock: 'event' }, 'event'],
  [{ kind: 'value', ttl: undefined, version: 0, migrate: undefined }, ''],
  [{ kind: 'map', ttl: TTL, version: 0, migrate: undefined }, ''],
  [{ kind: 'aggregating', ttl: TTL, of: { kind: 'count' } }, 'count'],
])('the slot of %j is read back as it was', (slot, form) => {
  const name = 'two (odd)\nlines';
  const hasTtl = slot.ttl !== undefined;
  expect(slotMeaningOf(slotNameOf(name, slot))).toEqual({ name, kind: slot.kind, form, hasTtl });
});

test("the engine's own slots declare nothing", () => {
  expect(slotMeaningOf('#chunks of list items')).toBeUndefined();
});
