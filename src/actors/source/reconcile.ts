/** Works out the splits that a source starts with, by letting it compare the checkpoint's with its present input. */

import { MillraceError, show } from '../../base/errors.js';
import { hasReadAll } from '../../checkpoint/resume/ended-time.js';
import type { Manifest } from '../../checkpoint/stored/manifest.js';
import { type SplitSnapshot, type SplitStart, snapshotOf } from '../../checkpoint/stored/snapshot.js';
import type { ConnectorContext, SplitState } from '../../contracts/connector.js';
import { checkPlainValue } from '../../data/codec/check.js';
import type { SourceStep } from '../../plan/logical.js';

interface Start {
  readonly restored: Manifest;
  saveStarts(starts: readonly SplitStart[]): Promise<void>;
}

/** Restored splits are assigned round-robin in this order. Open ones come first, so that they are spread evenly. */
export function inDealingOrder(splits: readonly SplitSnapshot[]): SplitSnapshot[] {
  return splits.toSorted((a, b) => Number(a.isDone) - Number(b.isDone));
}

/** Each stored split keeps its place in the order, since that decides where its in-flight records are replayed. */
export async function reconciledSplits(
  { id, source }: SourceStep,
  { restored, saveStarts }: Start,
  context: ConnectorContext,
): Promise<SplitSnapshot[]> {
  const { watermark = -Infinity, splits = [] } = snapshotOf(restored.steps, 'source', id) ?? {};
  const begun = (restored.starts ?? []).filter((start) => start.source === id);
  const stored = [...inDealingOrder(splits), ...begun.map((start) => ({ ...stateOf(start), watermark }))];
  if (source.reconcile === undefined) return stored;
  const isFinished = hasReadAll(restored);
  const found = checked(await source.reconcile(stored.map(stateOf), { ...context, isFinished }), stored.length).map(
    stateOf,
  );
  const starts = found.slice(stored.length).map((split) => ({ ...split, source: id }));
  checkPlainValue(starts);
  if (starts.length > 0) await saveStarts(starts);
  return found.map((split, i) => {
    const old = stored[i];
    // A finished split that is reopened has not held time back meanwhile, so it takes the source's watermark.
    return { ...split, watermark: old?.isDone === false || split.isDone ? (old?.watermark ?? watermark) : watermark };
  });
}

function stateOf({ name, position, isDone }: SplitState<unknown>): SplitState<unknown> {
  return { name, position, isDone };
}

function checked(found: readonly SplitState<unknown>[], stored: number): readonly SplitState<unknown>[] {
  const names = Array.isArray(found) ? found.map((split) => split?.name) : undefined;
  const isValid = names?.every((name) => typeof name === 'string') && new Set(names).size === names.length;
  if (isValid && found.length >= stored) return found;
  throw new MillraceError(
    `The source's reconcile returned ${show(found)}. Return each stored split in its place and then any new ones, ` +
      'each with a name of its own.',
  );
}
