/**
 * `onThrow: 'reject'`: sends a record that always throws to the rejects, and leaves no trace of it in state or results.
 * Each method wraps a function once, when the actor is built, and returns it as it is if throws are not rejected.
 */

import { createHash } from 'node:crypto';
import { resultsOf, synchronous } from '../base/callback.js';
import { BrokenRule, MillraceError, placed } from '../base/errors.js';
import type { Reject } from '../contracts/reject.js';
import { copyValue } from '../data/rows/copy.js';
import { encodeValue } from '../data/stored/value.js';
import type { StatelessStep } from '../plan/logical.js';
import type { Cursor, OperatorContext, ThrowHandling } from '../plan/operator.js';
import type { KeyedStep } from '../plan/physical.js';
import type { PartitionState } from '../state/cache/partition-state.js';
import type { Notice, Poison } from './actor.js';

/** One partition of a stateful step. */
interface Partition {
  readonly step: KeyedStep;
  readonly state: PartitionState;
  readonly cursor: Cursor;
  readonly poisons: readonly Poison[];
  notify(notice: Notice): void;
}

export class Throws {
  /** `reject` is undefined if a throw is to restart the job. */
  constructor(private readonly reject: ((reject: Reject) => void) | undefined) {}

  /** Returns true if it rejected the record. The engine's own errors concern the job, so they reject nothing. */
  rejects(step: string, error: unknown, record: unknown): boolean {
    if (this.reject === undefined || isEngineError(error)) return false;
    this.reject({ step, reason: 'threw', message: placed(error, {}).problem, record });
    return true;
  }

  /** Tries `work` twice, and then rejects the record. `checkRetry` throws if a failed try has left side effects. */
  attempted<T>(
    step: string,
    work: (record: unknown) => T,
    checkRetry?: (error: unknown, record: unknown) => void,
  ): (record: unknown) => T | undefined {
    if (this.reject === undefined) return work;
    return (record) => {
      for (let isLast = false; ; isLast = true) {
        try {
          // A try may change its record, which must not show in the next try or in the reject.
          return work(copyValue(record));
        } catch (error) {
          if (isEngineError(error)) throw error;
          checkRetry?.(error, record);
          if (isLast && this.rejects(step, error, record)) return undefined;
        }
      }
    };
  }

  /** Computes all of a record's results before passing any on, so a throw leaves nothing to undo. */
  stateless(step: StatelessStep): StatelessStep {
    if (this.reject === undefined) return step;
    const { kind, name, fn } = step;
    const results = this.attempted(name, (record) => {
      const result = synchronous(fn(record));
      if (kind === 'flatMap') return [...resultsOf("flatMap's function", result)];
      return kind === 'map' ? [result] : result ? [record] : [];
    });
    return { kind: 'flatMap', name, fn: (record) => results(record) ?? [] };
  }

  /** Builds an operator's `emit` and `throws`. Emitting counts as a change of state, since it cannot be undone. */
  stateful(parts: Partition, emit: (record: unknown) => void): Pick<OperatorContext, 'emit' | 'throws'> {
    const { step, state } = parts;
    const isGuarded = this.reject !== undefined && step.operator.afterThrow !== 'own';
    const noting = (record: unknown): void => {
      state.isChanged = true;
      emit(record);
    };
    const throws: ThrowHandling = {
      rejectsThrows: this.reject !== undefined,
      guarded: (handle) => (isGuarded ? this.guarded(parts, handle) : handle),
      attempted: (work) => this.attempted(step.id, work),
    };
    return { emit: isGuarded ? noting : emit, throws };
  }

  /**
   * A callback that threw before it changed anything can be called again. Otherwise only a restart can undo its work:
   * the record is reported to the supervisor, and once it has thrown twice it is rejected without being handled.
   */
  private guarded(
    { step, state, cursor, notify, poisons }: Partition,
    handle: (record: unknown) => void,
  ): typeof handle {
    const { id } = step;
    const own = poisons.filter((poison) => poison.step === id);
    const poisonedKeys = new Set(own.map(({ hash }) => hash));
    let hash = 0;
    const attempt = this.attempted(id, handle, (error, record) => {
      if (step.operator.afterThrow === 'retry' && !state.isChanged) return;
      notify({
        kind: 'suspect',
        poison: { step: id, hash, digest: digestOf(record), message: placed(error, {}).problem },
      });
      throw error;
    });
    return (record) => {
      hash = cursor.hash;
      const digest = poisonedKeys.has(hash) ? digestOf(record) : undefined;
      const poison = digest && own.find((each) => each.digest === digest);
      state.isChanged = false;
      if (poison) this.reject!({ step: id, reason: 'threw', message: poison.message, record });
      else attempt(record);
    };
  }
}

function isEngineError(error: unknown): boolean {
  return error instanceof MillraceError || error instanceof BrokenRule;
}

function digestOf(record: unknown): string {
  return createHash('sha256').update(encodeValue(record)).digest('base64');
}
