import { synchronous } from '../../core/callback.js';
import { MillraceError } from '../../core/errors.js';
import type { Key } from '../../core/key.js';
import { type LookupStep, RIGHT } from '../../core/plan.js';
import { Clocked } from '../clocked.js';
import { EventOrder } from '../event-order.js';
import type { Operator, OperatorContext } from '../operator.js';
import type { TableReader } from './reader.js';
import type { TableOperator } from './table.js';

/** The `rows` of one call. They are read from the table only as the callback asks for them. */
class Rows implements Iterable<unknown> {
  #read: (() => Iterable<unknown>) | undefined;

  constructor(read: () => Iterable<unknown>) {
    this.#read = read;
  }

  /** Static, so that users find no such method. */
  static close(rows: Rows): void {
    rows.#read = undefined;
  }

  *[Symbol.iterator](): Generator<unknown> {
    for (const row of this.#open()()) {
      yield row;
      this.#open();
    }
  }

  #open(): () => Iterable<unknown> {
    if (this.#read !== undefined) return this.#read;
    throw new MillraceError(
      "A lookup's rows can be read only during its callback. To keep them, copy them: [...rows].",
    );
  }
}

/** Reads the partition of the table that is on its own thread. It is routed as the table is, so that has its rows. */
export class LookupOperator extends Clocked implements Operator {
  private readonly eventOrder: EventOrder | undefined;
  private readonly moment: { time: number; readonly looksBack: boolean };
  private reader!: TableReader;

  constructor(
    private readonly step: LookupStep,
    context: OperatorContext,
  ) {
    super(context);
    this.moment = { time: Number.NaN, looksBack: step.inputs.some(({ side }) => side === RIGHT) };
    if (step.order === 'arrival') return;
    this.eventOrder = new EventOrder(step.id, context, this.event.schedule, (record) => this.lookUp(record));
  }

  override restored(): void {
    super.restored();
    this.reader = (this.context.operatorOf(this.step.table) as TableOperator).reader;
    if (!this.moment.looksBack) return;
    // One rise of the watermark can release a great many records, and each would read all the history before it.
    this.reader.keepHistoryFor(() => Math.max(this.context.cursor.watermark, this.eventOrder!.deliveredThrough - 1));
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
