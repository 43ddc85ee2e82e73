/** The names of declared states, written and read back. They are a stored format. */
import { show } from '../../base/errors.js';
import type { SlotSpec } from '../../plan/logical.js';
import { describeAggregator } from '../../checkpoint/stored/version-2.js';

/** The name under which checkpoints know a declared state. The engine's own slots start with `#`. */
export function slotNameOf(name: string, slot: SlotSpec): string {
  const form =
    slot.kind === 'timer' ? slot.clock : slot.kind === 'aggregating' ? describeAggregator(slot.of) : undefined;
  const traits = [form, slot.ttl && `${slot.ttl.clock} ttl`].filter(Boolean);
  return `${slot.kind}${traits.length > 0 ? ` (${traits.join(', ')})` : ''} ${name}`;
}

export interface SlotMeaning {
  readonly name: string;
  readonly kind: SlotSpec['kind'];
  /** A timer's clock, or the kind of an aggregator. Otherwise it is empty. */
  readonly form: string;
  readonly hasTtl: boolean;
}

const FORM = String.raw`event|wall|count|sum|min|max|mean|fold|distinct|bitmap of \d+ bits|HyperLogLog at [^,)]+`;
const SLOT = new RegExp(
  String.raw`^(value|list|map|reducing|aggregating|timer)(?: \((${FORM})?(?:, )?((?:event|wall) ttl)?\))? (.*)$`,
  's',
);

/** Reads back what `slotNameOf` has written. Undefined for any other slot. */
export function slotMeaningOf(slotName: string): SlotMeaning | undefined {
  const [, kind, form = '', ttl, name] = SLOT.exec(slotName) ?? [];
  return name === undefined ? undefined : { name, kind: kind as SlotSpec['kind'], form, hasTtl: ttl !== undefined };
}

/** The names of the same state with any TTL or none. A restart converts one into another. */
export function namesWithAnyTtl(name: string, slot: SlotSpec): string[] {
  if (slot.kind === 'timer') return [slotNameOf(name, slot)];
  return [undefined, 'event' as const, 'wall' as const].map((clock) =>
    slotNameOf(name, { ...slot, ttl: clock && { clock, ttlMs: 1, refreshesOnRead: false } }),
  );
}

/** A state's own slot, and the engine's that go with it. */
export function withCompanions(slotName: string): string[] {
  const parts = ['chunks', 'links', 'members', 'list', 'chunks of #list'];
  return [slotName, ...parts.map((part) => `#${part} of ${slotName}`)];
}

/** A slot's name as a message shows it. */
export function describeSlot(slotName: string): string {
  const [, kind, name] = /^(\w+(?: \(.*?\))?) (.*)$/s.exec(slotName)!;
  return `the ${kind} state ${show(name)}`;
}
