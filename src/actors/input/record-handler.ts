import { MillraceError, placed, show } from '../../base/errors.js';
import { generate } from '../../base/generate.js';
import type { Keys } from '../../data/stored/key.js';
import type { Cursor, Operator, ThrowHandling } from '../../plan/operator.js';

/** Reads the record's key, which has that hash, and gives both to the operator. */
export type RecordHandler = (record: unknown, hash: number) => void;

const LOST_KEY =
  "The record lost its key on its way to this step. Make the key's fields enumerable, or have the codec of its class keep them.";

interface HandlerParts {
  readonly step: string;
  readonly operator: Operator;
  readonly keys: Keys;
  readonly side: number;
  readonly cursor: Cursor;
  readonly throws: ThrowHandling;
}

/** It is generated for each step and side, so that V8 sees one operator and one key in it, and inlines both. */
export function recordHandlerOf({ step, operator, keys, side, cursor, throws }: HandlerParts): RecordHandler {
  const fail = (error: unknown, record: unknown): Error =>
    placed(error, { step, key: keys.fields.length > 0 ? show(keys.pick(record)) : undefined, record: show(record) });
  return generate(
    { operator, keys, key: keys.key, cursor, throws, fail, lostKey: () => new MillraceError(LOST_KEY) },
    `const deliver = throws.guarded((record) => operator.onRecord(record, key, ${side}));
    return function handle(record, hash) {
      try {
        if (!keys.read(record)) throw lostKey();
        key.hash = cursor.hash = hash;
        deliver(record);
      } catch (error) {
        throw fail(error, record);
      }
    };`,
  );
}
