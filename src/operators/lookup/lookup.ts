import { synchronous } from '../../base/callback.js';
import type { Key } from '../../data/stored/key.js';
import { RIGHT } from '../../plan/logical.js';
import type { Operator, OperatorContext } from '../../plan/operator.js';
import { Clocked } from '../shared/clocked.js';
import { EventOrder } from '../shared/event-order.js';
import type { TableReader } from '../table/reader.js';
import type { TableOperator } from '../table/table.js';
import type { LookupStep } from './descriptor.js';
import { Rows } from './rows.js';

/** Reads the table's partition on its own thread. Records are partitioned like the table, so their rows are there. */
export class LookupOperator extends Clocked implements Operator {
  private readonly eventOrder: EventOrder | undefined;
  private readonly moment: { time: number; readonly looksBack: boolean };
  private reader!: TableReader;

  constructor(
    private readonly step: LookupStep,
    context: OperatorContext,
  ) {
    super(context, step.order === 'event');
    this.moment = { time: Number.NaN, looksBack: step.inputs.some(({ side }) => side === RIGHT) };
    if (step.order === 'arrival') return;
    this.eventOrder = new EventOrder(step.id, context, this.event.schedule, {
      deliver: (record) => this.lookUp(record),
      warm: (hashes, count) => this.reader.warm(hashes, count),
    });
  }

  override restored(): void {
    super.restored();
    this.reader = (this.context.operatorOf(this.step.table) as TableOperator).reader;
    if (!this.moment.looksBack) return;
    // One watermark jump can release a great many records, and each would read all the history before it.
    this.reader.keepHistoryFor(() => Math.max(this.context.cursor.watermark, this.eventOrder!.deliveredThrough - 1));
  }

  prepare(hashes: Int32Array, count: number): void {
    if (this.eventOrder === undefined) this.reader.warm(hashes, count);
  }

  onRecord(record: unknown, key: Key): void {
    if (this.eventOrder === undefined) this.lookUp(record);
    else this.eventOrder.hold(record, key);
  }

  private readonly read = (): Iterable<unknown> =>
    this.reader.rowsUnder(this.context.keys.key, this.step.key.length, this.moment);

  private lookUp(record: unknown): void {
    const rows = new Rows(this.read);
    this.moment.time = this.context.cursor.time;
    const result = synchronous(this.step.fn(record, rows));
    Rows.close(rows);
    this.context.emit(result);
  }
}
