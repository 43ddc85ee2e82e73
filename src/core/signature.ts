/** A plan in words: what a checkpoint and the other threads compare theirs with. */
import { show } from './errors.js';
import {
  type AggregatorSpec,
  accessorOf,
  columnsOf,
  groupedTableOf,
  inputsOf,
  isBlockSource,
  isKeyed,
  type KeyedStep,
  memberOf,
  type Plan,
  type SlotSpec,
  type Step,
  type TableStep,
} from './plan.js';
import { versionsOf } from './versions.js';
import { describeWindow } from './window-spec.js';

/** What gives a step's stored state its meaning. State is only restored into a step with the same signature. */
export function signatureOf(step: KeyedStep): string {
  if (step.kind === 'window' && step.declared !== undefined) return signatureOf(step.declared);
  const keys = [step.key, ...(step.rightKey ? [step.rightKey] : [])].map((key) => JSON.stringify(key).slice(1, -1));
  return [`keyBy(${keys.join(' and ')})`, ...meaningOf(step)].filter(Boolean).join(' ');
}

function meaningOf(step: KeyedStep): (string | false)[] {
  if (step.kind === 'external lookup') return [`${step.kind} in ${step.table.fields} fields`];
  if ('order' in step) {
    const spread = (step.spreadBy ?? Infinity) < step.key.length && `spread by ${step.spreadBy}`;
    return [
      step.kind === 'table' ? describeMerge(step) : step.kind,
      spread,
      step.order === 'event' && 'in event order',
    ];
  }
  const clock = step.clock === 'wall' && 'on the wall clock';
  if (step.kind === 'join')
    return [step.isOuter ? 'left join' : 'join', `from ${step.fromMs}ms to ${step.toMs}ms`, clock];
  const { fn } = step;
  return [
    describeWindow(step.window),
    clock,
    step.latenessMs > 0 && `lateness ${step.latenessMs}ms`,
    step.trigger !== undefined && `trigger ${step.trigger.kind}`,
    step.evictor !== undefined && 'with an evictor',
    fn.kind === 'aggregate' ? describeColumns(step) : fn.kind,
    fn.kind === 'first' && fn.bloom !== undefined && `by a Bloom filter for ${fn.bloom.expected} at ${fn.bloom.error}`,
  ];
}

function describeMerge(step: TableStep): string {
  const { merge } = step;
  if (merge.kind === 'latest') return merge.sequence === undefined ? 'latest' : 'latest by sequence';
  if (merge.kind === 'patch') return 'patch';
  if (merge.kind === 'aggregate') return `aggregate ${describeColumns(step)}`;
  // A group takes a row back by the same fields that it took it in by.
  const fields = Object.values(merge.columns)
    .map(accessorOf)
    .filter((of) => typeof of === 'string');
  return `aggregate ${describeColumns(step)} of ${JSON.stringify(fields)} in ${JSON.stringify(groupedTableOf(step)!.id)}`;
}

function describeColumns(step: KeyedStep): string {
  const columns = Object.entries(columnsOf(step));
  return `{${columns.map(([name, column]) => `${JSON.stringify(name)}: ${describeAggregator(column)}`).join(', ')}}`;
}

function describeAggregator(spec: AggregatorSpec): string {
  return memberOf(spec)?.label ?? spec.kind;
}

/** The name under which checkpoints know a declared state. The engine's own slots start with `#`. */
export function slotNameOf(name: string, slot: SlotSpec): string {
  const form =
    slot.kind === 'timer' ? slot.clock : slot.kind === 'aggregating' ? describeAggregator(slot.of) : undefined;
  const traits = [form, slot.ttl && `${slot.ttl.clock} ttl`].filter(Boolean);
  return `${slot.kind}${traits.length > 0 ? ` (${traits.join(', ')})` : ''} ${name}`;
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

function slotNamesOf(step: Step): string[] {
  return Object.entries(step.kind === 'process' ? step.state : {}).map(([name, slot]) => slotNameOf(name, slot));
}

/** The plan without its functions: what must be equal on every thread. */
export function outlineOf(plan: Plan): string {
  const outline = plan.steps.map((step) => ({
    id: step.id,
    kind: step.kind,
    inputs: inputsOf(step).map((route) => [route.side, route.from.id, ...route.through.map((link) => link.name)]),
    signature: isKeyed(step) ? signatureOf(step) : undefined,
    state: slotNamesOf(step),
    versions: isKeyed(step) ? [...versionsOf(step)] : undefined,
    isOrdered: step.kind === 'async' && step.isOrdered,
    source: step.kind === 'source' && [isBlockSource(step.source), step.isBootstrap, { ...step.time, of: undefined }],
  }));
  return JSON.stringify([outline, plan.metrics.map(({ name, kind }) => [name, kind])]);
}
