import type { OperatorContext } from '../../plan/operator.js';
import { END_OF_ORDER, orderOf } from '../../state/spill/store-order.js';
import { GroupProgress } from '../shared/group-progress.js';
import type { TableReader } from './reader.js';

/** The name of the output by which a table gives its rows at the end of the input. */
export const FINAL_OUTPUT = 'final rows';

/** Emits a table's rows once, a page at a time in store order. A restart goes on after the last page that it has noted. */
export class FinalRows {
  private readonly emitted: GroupProgress;
  private readonly emit: ((row: unknown) => void) | undefined;
  private from = 0;

  constructor(
    private readonly context: OperatorContext,
    private readonly reader: TableReader,
  ) {
    this.emitted = new GroupProgress(context, '#final rows');
    this.emit = context.outputNamed(FINAL_OUTPUT);
  }

  get isWanted(): boolean {
    return this.emit !== undefined;
  }

  restored(): void {
    this.emitted.restored();
    if (this.context.isReopened) this.emitted.clear();
  }

  beforeBarrier(): void {
    this.emitted.beforeBarrier();
  }

  /** Returns true once the last page has been emitted. */
  emitPage(): boolean {
    const { emit, emitted } = this;
    if (emit === undefined || this.from === END_OF_ORDER) return true;
    this.from = this.reader.visitPage(this.from, ({ hash }, row) => {
      this.context.cursor.hash = hash;
      if (!emitted.has(orderOf(hash), hash)) emit(row);
    });
    emitted.add(this.from - 1);
    return this.from === END_OF_ORDER;
  }
}
