import type { OperatorType } from '../../plan/descriptor.js';
import type { OperatorStep, Order } from '../../plan/logical.js';
import { orderText, WAITING_RECORDS } from '../shared/words.js';
import { LookupOperator } from './lookup.js';

/** A lookup that must wait for the table's watermark has the table as its `RIGHT` input, which carries no records. */
export interface LookupStep extends OperatorStep {
  /** The table's id. */
  readonly table: string;
  readonly order: Order;
  readonly fn: (record: unknown, rows: Iterable<unknown>) => unknown;
}

export const LOOKUP: OperatorType<LookupStep> = {
  name: 'lookup',
  kind: 'lookup',
  describe(step) {
    const { order, table } = step;
    const waits = order === 'event';
    return {
      schema: { settings: { order }, description: `lookup${orderText(order)}`, isDisposable: !waits },
      create: (context) => new LookupOperator(step, context),
      partitioning: { looksUp: table },
      time: { waitsForWatermark: waits, isClosedByEnd: waits },
      upserts: { needs: () => 'passes' },
      state: { isEmpty: !waits },
      words: { summary: `lookup of ${table}${orderText(order)}`, unkept: waits ? WAITING_RECORDS : undefined },
      afterThrow: 'retry',
    };
  },
};
