/** The slots of declared states. Checkpoints find a state's entries by these names, so they are a stored format. */

import type { StateSchema } from '../../plan/stored/schema.js';
import { kindOfAggregate } from '../shared/aggregates.js';
import type { SlotSpec } from './step.js';

export function stateSchemaOf(name: string, slot: SlotSpec): StateSchema {
  const form = slot.kind === 'timer' ? slot.clock : slot.kind === 'aggregating' ? kindOfAggregate(slot.of) : '';
  const { kind } = slot;
  const ttl = slot.ttl?.clock;
  const traits = [form, ttl && `${ttl} ttl`].filter(Boolean);
  return {
    name,
    kind,
    form,
    ttl,
    slots: withCompanions(`${kind}${traits.length > 0 ? ` (${traits.join(', ')})` : ''} ${name}`),
  };
}

/** The engine's own slots start with `#`. */
export function slotNameOf(name: string, slot: SlotSpec): string {
  return stateSchemaOf(name, slot).slots[0]!;
}

/** Returns the state's slot names with no TTL and with a TTL on each clock. A restore converts between them. */
export function namesWithAnyTtl(name: string, slot: SlotSpec): string[] {
  if (slot.kind === 'timer') return [slotNameOf(name, slot)];
  return [undefined, 'event' as const, 'wall' as const].map((clock) =>
    slotNameOf(name, { ...slot, ttl: clock && { clock, ttlMs: 1, refreshesOnRead: false } }),
  );
}

/** Returns a state's own slot name, and the names of the auxiliary slots that the engine keeps for it. */
export function withCompanions(slotName: string): string[] {
  const parts = ['chunks', 'links', 'members', 'list', 'chunks of #list', 'entries', 'cleared'];
  return [slotName, ...parts.map((part) => `#${part} of ${slotName}`)];
}
