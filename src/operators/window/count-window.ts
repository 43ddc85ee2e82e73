import type { CountSpec } from '../../contracts/windows.js';
import type { Key } from '../../data/stored/key.js';
import type { Operator, OperatorContext } from '../../plan/operator.js';
import type { StateTable } from '../../state/cache/state-table.js';
import { ChunkedLists } from '../../state/collections/chunked-lists.js';
import { ObjectFormat } from '../../state/rows/object-format.js';
import type { Accumulator } from '../shared/aggregation.js';
import { convertAccumulators } from './changed-aggregates.js';
import type { WindowStep } from './step.js';
import { type CompiledFunction, compileFunction } from './window-function.js';

export const SEEN = 0;

/** Fires after every so many records of a key, over its latest ones. Its bounds count records, not time. */
export class CountWindowOperator implements Operator {
  readonly dueAt: number = Number.NaN;
  private readonly table: StateTable;
  private readonly lists: ChunkedLists;
  private readonly fn: CompiledFunction;

  constructor(
    private readonly step: WindowStep,
    private readonly spec: CountSpec,
    private readonly context: OperatorContext,
  ) {
    this.table = context.state.declareTable('#windows', 1, 'entries', new ObjectFormat('accumulators'));
    this.lists = new ChunkedLists(context.state, '#records');
    this.fn = compileFunction(step, context);
    convertAccumulators(step, context, this.table, (accumulator, convert) => convert(accumulator as Accumulator));
  }

  onRecord(record: unknown, key: Key, side: number): void {
    const { table, lists, fn } = this;
    const { size, every } = this.spec;
    const message = fn.incremental?.check(record);
    if (message !== undefined) {
      this.context.reject({ step: this.step.id, reason: 'decode', message, record });
      return;
    }
    const found = table.find(key);
    const row = found < 0 ? table.create(key) : found;
    const seen = found < 0 ? 1 : table.column(row, SEEN) + 1;
    table.setColumn(row, SEEN, seen);
    table.changed(row);

    // Windows that do not overlap need only an accumulator, and nothing of the records between them.
    const incremental = size <= every ? fn.incremental : undefined;
    const untilFiring = (every - (seen % every)) % every;
    if (untilFiring >= size) return;
    if (incremental) table.setObject(row, incremental.add(table.objectOf(row) as Accumulator | undefined, record));
    else lists.push(key, 0, fn.itemOf(record, side));
    if (untilFiring > 0) return;

    const window = { start: Math.max(seen - size, 0), end: seen, final: true };
    if (incremental) {
      incremental.emit(table.objectOf(row) as Accumulator, window);
      table.clearObject(row);
    } else {
      fn.emitAll((side) => lists.values(key, Number.NaN, side), window);
      lists.removeOldest(key, lists.size(key) - Math.max(size - every, 0));
    }
  }
}
