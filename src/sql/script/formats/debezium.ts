/** Debezium's envelopes, as Flink writes them and reads their metadata. */
import { valueState } from '../../../api/state.js';
import type { Stream } from '../../../api/stream.js';
import { isDeletion } from '../../../connectors/changes.js';
import { identityOf } from '../../expressions/tools.js';
import type { Row } from '../../types.js';
import { AVRO_NAMESPACE } from './avro.js';
import { isObject } from './json.js';

/** By its key after `value.`: the types that a column may have, and where an envelope has it. */
export const ENVELOPE_METADATA: Readonly<Record<string, { readonly types: RegExp; read(envelope: Row): unknown }>> = {
  'ingestion-timestamp': { types: /^TIMESTAMP/, read: (envelope) => ofType('number', envelope.ts_ms) },
  'source.timestamp': { types: /^TIMESTAMP/, read: (envelope) => ofType('number', sourceOf(envelope).ts_ms) },
  'source.database': { types: /^STRING$/, read: (envelope) => ofType('string', sourceOf(envelope).db) },
  'source.schema': { types: /^STRING$/, read: (envelope) => ofType('string', sourceOf(envelope).schema) },
  'source.table': { types: /^STRING$/, read: (envelope) => ofType('string', sourceOf(envelope).table) },
};

function sourceOf({ source }: Row): Row {
  return isObject(source) ? source : {};
}

function ofType(type: 'number' | 'string', value: unknown): unknown {
  return typeof value === type ? value : null;
}

/**
 * Gives each upsert's old row before its new one. A query's own retractions would not do: a key's new row may overtake
 * the deletion of its old one, and a reader that goes by the key would then lose the row.
 */
export function withOldRows(upserts: Stream<Row>, primaryKey: readonly string[], id: string): Stream<Row> {
  return upserts
    .map((row) => ({ key: identityOf(primaryKey.map((name) => row[name])), row }))
    .keyBy('key')
    .process(id, {
      state: { written: valueState<Row>() },
      onRecord({ row }, { state: { written } }, emit: (change: Row) => void) {
        if (isDeletion(row)) {
          written.clear();
        } else if (row._kind !== undefined) {
          // The rows of a query that only appends have no kind, and need not be kept.
          const old = written.get();
          if (old !== undefined) emit({ ...old, _kind: '-U' });
          written.set(row);
        }
        emit(row);
      },
    });
}

/** An update is written as a deletion and an insertion. */
export function envelopeWriter(write: (row: Row) => Row): (change: Row) => Row {
  return (change) =>
    change._kind === '-D' || change._kind === '-U'
      ? { before: write(change), after: null, op: 'd' }
      : { before: null, after: write(change), op: 'c' };
}

/** `row` is a record schema named `record_before`. */
export function envelopeSchemaOf(row: object): object {
  const types = { before: row, after: 'record_before', op: 'string' };
  const fields = Object.entries(types).map(([name, type]) => ({ name, type: ['null', type], default: null }));
  return { type: 'record', name: 'record', namespace: AVRO_NAMESPACE, fields };
}
