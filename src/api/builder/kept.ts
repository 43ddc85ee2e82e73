/** `keptIn`: which tables may have it, and the sink that commits them. */
import { MillraceError, show } from '../../base/errors.js';
import { KEEPER_ID, type KeptTable, tableLinkOf } from '../../contracts/internal/external-table.js';
import { columnsOf, LEFT, type SinkStep, type Step, type TableStep } from '../../plan/logical.js';

const KEPT_AGGREGATES = ['count', 'sum', 'min', 'max'];

export function keptIn(table: TableStep, handle: unknown): TableStep {
  if (handle === undefined) return table;
  const link = tableLinkOf(handle);
  if (link === undefined) throw new MillraceError(`\`keptIn\` is ${show(handle)}. Give it what paimon() returns.`);
  const [name] = Object.entries(columnsOf(table)).find(([, { kind }]) => !KEPT_AGGREGATES.includes(kind)) ?? [];
  if (name !== undefined) {
    throw new MillraceError(
      `The aggregate ${show(name)} could not go on from its result alone, and that is all that \`keptIn\` keeps. ` +
        'Use count, sum, min or max: a mean is a sum over a count.',
    );
  }
  const step = { ...table, keptIn: link };
  link.checkKeeps(keptTableOf(step));
  return step;
}

/** None, if no table is kept. */
export function keeperSteps(steps: readonly Step[]): SinkStep[] {
  const kept = steps.filter((step): step is TableStep => step.kind === 'table' && step.keptIn !== undefined);
  if (kept.length === 0) return [];
  const twin = kept.find((a, i) => kept.findIndex((b) => a.keptIn!.location === b.keptIn!.location) < i);
  if (twin !== undefined) {
    throw new MillraceError(`Two tables are kept in ${twin.keptIn!.location}. Give each its own.`, { step: twin.id });
  }
  const slow = steps.find((step) => step.kind === 'sink' && step.sink.commitEveryMs);
  if (slow !== undefined) {
    throw new MillraceError(
      'A start from the kept tables would skip the output that this sink has yet to commit. Leave out `commitEvery`.',
      { step: slow.id },
    );
  }
  const inputs = kept.map((from) => ({ from, through: [], side: LEFT }));
  const sink = kept[0]!.keptIn!.keeperOf(kept.map(keptTableOf)) as SinkStep['sink'];
  return [Object.freeze({ kind: 'sink', id: KEEPER_ID, inputs, sink })];
}

function keptTableOf({ id, key, merge, ttl, keptIn }: TableStep): KeptTable {
  const aggregates = 'columns' in merge ? Object.keys(merge.columns) : undefined;
  return { id, key, keptIn: keptIn!, aggregates, isSparse: merge.kind === 'patch', hasTtl: ttl !== undefined };
}
