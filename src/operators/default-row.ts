/** Passes on the updates of a result that has at most one row. If it has none when the input ends, it adds a given one. */

import { type Key, keyGroupOf } from '../data/stored/key.js';
import type { OperatorType } from '../plan/descriptor.js';
import type { OperatorStep } from '../plan/logical.js';
import type { Operator, OperatorContext } from '../plan/operator.js';

export interface DefaultRowStep extends OperatorStep {
  readonly key: readonly [];
  readonly row: object;
}

export const DEFAULT_ROW: OperatorType<DefaultRowStep> = {
  name: 'default row',
  kind: 'process',
  describe: (step) => ({
    schema: { settings: {}, description: 'a row for an empty input' },
    create: (context) => operatorOf(step, context),
    time: { waitsForEnd: true, isClosedByEnd: true },
  }),
};

function operatorOf({ row }: DefaultRowStep, { state, keys, groups, cursor, emit }: OperatorContext): Operator {
  const hasRow = state.declareTable('has row', 1);
  const pass = (update: { before: unknown; after: unknown }, key: Key): void => {
    const entry = hasRow.findOrCreate(key);
    hasRow.setColumn(entry, 0, update.after === undefined ? 0 : 1);
    hasRow.changed(entry);
    emit(update);
  };
  return {
    dueAt: Infinity,
    onRecord: pass,
    fire(watermark) {
      if (watermark < Infinity) return true;
      // All records have one key, and only the partition that owns it knows whether there is a row.
      keys.read(row);
      const hash = keys.hash();
      const group = keyGroupOf(hash);
      if (group < groups.from || group >= groups.to || hasRow.peek(keys.key)?.column(0) === 1) return true;
      cursor.hash = hash;
      pass({ before: undefined, after: row }, keys.key);
      return true;
    },
  };
}
