import { createHash } from 'node:crypto';
import { placed } from '../base/errors.js';
import { encodeValue } from '../data/stored/value.js';
import type { KeyedStep } from '../plan/logical.js';
import type { PartitionState } from '../state/cache/partition-state.js';
import type { ActorContext, Poison } from './actor.js';
import type { Output } from './output/output.js';

interface GuardParts {
  readonly output: Output;
  readonly state: PartitionState;
  readonly context: ActorContext;
  readonly poisons: readonly Poison[];
}

/**
 * Sends a record that always throws in a stateful step to rejects, and leaves no trace of it in state or results.
 * A callback that threw before it changed or emitted anything is just called again. Otherwise only a restart can take
 * back what it did: the record is named to the supervisor, and once it has thrown twice it is no longer handled.
 */
export class ThrowGuard {
  private readonly poisons: readonly Poison[];
  private readonly poisonedKeys: ReadonlySet<number>;

  constructor(
    private readonly step: KeyedStep,
    private readonly parts: GuardParts,
  ) {
    this.poisons = parts.poisons.filter((poison) => poison.step === step.id);
    this.poisonedKeys = new Set(this.poisons.map((poison) => poison.hash));
  }

  readonly emit = (record: unknown): void => {
    this.parts.state.isChanged = true;
    this.parts.output.emit(record);
  };

  readonly run = (record: unknown, handle: () => void): void => {
    const { output, state, context } = this.parts;
    const { id, kind } = this.step;
    const { hash } = output.cursor;
    const digest = this.poisonedKeys.has(hash) ? digestOf(record) : undefined;
    const poison = digest && this.poisons.find((each) => each.digest === digest);
    if (poison) {
      output.reject({ step: id, reason: 'threw', message: poison.message, record });
      return;
    }
    state.isChanged = false;
    output.unlessThrowing(id, record, handle, (error) => {
      // A window's functions may change an accumulator in place, which nothing here can see.
      if ((kind === 'process' || kind === 'lookup') && !state.isChanged) return;
      const message = placed(error, {}).problem;
      context.notify({ kind: 'suspect', poison: { step: id, hash, digest: digestOf(record), message } });
      throw error;
    });
  };
}

function digestOf(record: unknown): string {
  return createHash('sha256').update(encodeValue(record)).digest('base64');
}
