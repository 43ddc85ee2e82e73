/** Debezium's envelopes, as Flink writes them and reads their metadata. */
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
