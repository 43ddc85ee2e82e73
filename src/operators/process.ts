import { synchronous } from '../core/callback.js';
import { invariant } from '../core/errors.js';
import type { ProcessStep } from '../core/plan.js';
import { TableValueState } from '../state/value-state.js';
import type { Operator, OperatorContext } from './operator.js';

/** The `context` of a user's callback. One object serves every record. */
class CallContext {
  readonly state: Readonly<Record<string, unknown>>;
  readonly #operator: OperatorContext;
  readonly #current: { readonly record: unknown };

  constructor(state: Record<string, unknown>, operator: OperatorContext, current: { readonly record: unknown }) {
    this.state = state;
    this.#operator = operator;
    this.#current = current;
  }

  get key(): Record<string, unknown> {
    return this.#operator.keys.pick(this.#current.record);
  }

  get time(): number {
    return this.#operator.cursor.time;
  }

  get watermark(): number {
    return this.#operator.cursor.watermark;
  }
}

/** Calls the user's function for each record, with the state of the record's key. */
export class ProcessOperator implements Operator {
  readonly dueAt: number = Number.NaN;
  record: unknown;
  private readonly states: TableValueState[];
  private readonly call: CallContext;

  constructor(
    private readonly step: ProcessStep,
    private readonly context: OperatorContext,
  ) {
    const { state, keys } = context;
    const named = Object.keys(step.state).map(
      (name) => [name, new TableValueState(state.table(state.declare(name, 1), 0), keys.key)] as const,
    );
    this.states = named.map(([, handle]) => handle);
    this.call = new CallContext(Object.fromEntries(named), context, this);
  }

  restored(): void {}

  prepare(hashes: Int32Array, count: number): void {
    for (const { table } of this.states) table.rows.warm(hashes, count);
  }

  onRecord(record: unknown): void {
    const { states } = this;
    for (let i = 0; i < states.length; i++) states[i]!.reset();
    this.record = record;
    synchronous(this.step.onRecord(record, this.call, this.context.emit));
  }

  onPartials(): void {
    invariant(false, 'only windows are combined');
  }

  fire(): boolean {
    return true;
  }
}
