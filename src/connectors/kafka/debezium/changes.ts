/** Makes the changes of a table from Debezium's envelopes. */
import { show } from '../../../base/errors.js';
import { NUMERALS } from '../../../formats/json/columns.js';
import type { TopicPartition } from '../cluster.js';
import { isFramed } from '../registry/framing.js';
import type { Message } from '../source/batches.js';
import { BadMessage, type Decode, jsonDecoder, keyIn, valueIn } from '../source/decoders.js';
import type { AddRecords } from '../source/messages.js';
import {
  type ConnectSchema,
  type Fields,
  fieldSchemaOf,
  isFields,
  unwrapped,
  withLogicalTypes,
} from './connect-json.js';

type Kind = '+I' | '-U' | '+U' | '-D';

export interface ChangeFormat {
  /** Both read long numbers as `Numeral`s. A key is read only for a tombstone. */
  readonly decodeValue: Decode<unknown>;
  readonly decodeKey: Decode<unknown>;
  /** For messages that have no schema. */
  readonly declared: ConnectSchema | undefined;
  /** Whether an update gives the row as it was too, if Debezium has sent that. */
  readonly hasUpdateBefore: boolean;
  readonly omitsUnavailable: boolean;
  /** Makes the new object that is given `_kind`. A row that is not whole may lack any field but those of its key. */
  rowOf(fields: Fields, isWhole: boolean, envelope: Fields): Fields;
}

/** What Debezium puts in place of a large value that an update has left as it was. */
const UNAVAILABLE = '__debezium_unavailable_value';
const UNAVAILABLE_BYTES = Buffer.from(UNAVAILABLE);
const UNAVAILABLE_BASE64 = UNAVAILABLE_BYTES.toString('base64');
/** An `hstore` has the text as its one key and value. An array of UUIDs has the version 3 UUID of the text. */
const UNAVAILABLE_HSTORE = JSON.stringify({ [UNAVAILABLE]: UNAVAILABLE });
const UNAVAILABLE_UUID = 'b68a35a7-17ad-35b3-af2a-ae46edb4545a';
const NO_CHANGES: readonly Fields[] = [];

/** May add to the changes of a message, and drop some. It is called only if there are any. */
type Finish = (
  changes: readonly Fields[],
  message: Message,
  place: TopicPartition,
  isTombstone: boolean,
) => readonly Fields[];

export function changeAdder(format: ChangeFormat, finish: Finish = (all) => all): AddRecords<Fields> {
  const { decodeValue, decodeKey } = format;
  const ofValue: Decode<readonly Fields[] | null> = (chunk, start, end) =>
    start === end ? null : changesOf(decodeValue(chunk, start, end), format);
  const ofKey: Decode<readonly Fields[]> = (chunk, start, end) => deletionOf(decodeKey(chunk, start, end), format);
  return (records, message, place, deletions) => {
    const ofEvent = valueIn(message, ofValue);
    if (ofEvent === NO_CHANGES) return;
    // A tombstone says nothing new if its deletion has been read.
    const changes = ofEvent ?? (deletions.has(message) ? null : keyIn(message, ofKey));
    if (changes !== null) for (const change of finish(changes, message, place, ofEvent === null)) records.push(change);
    if (ofEvent?.[0]?._kind === '-D') deletions.add(message);
    else deletions.remove(message);
  };
}

/** A connector may write its keys as JSON though its values are Avro. */
export function keyDecoderOf(decodeValue: Decode<unknown>): Decode<unknown> {
  const decodeJson = jsonDecoder(NUMERALS);
  return (chunk, start, end) => (isFramed(chunk.bytes, start, end) ? decodeValue : decodeJson)(chunk, start, end);
}

/** Null for a tombstone in the schema wrapper. */
function changesOf(json: unknown, format: ChangeFormat): readonly Fields[] | null {
  const { schema, payload: envelope } = unwrapped(json);
  if (envelope === null) return null;
  if (!isFields(envelope) || typeof envelope.op !== 'string') {
    throw new BadMessage(
      'The message is no change event of Debezium, as it has no `op`. Read a topic of flattened rows or of heartbeats as plain messages.',
    );
  }
  const { op } = envelope;
  const changeOf = (side: 'before' | 'after', kind: Kind): Fields => {
    const fields = envelope[side];
    if (!isFields(fields)) {
      throw new BadMessage(
        `The message has the op ${show(op)}, and no row in \`${side}\`. Let the database log the table's key, as REPLICA IDENTITY does in PostgreSQL. MongoDB's events are not supported.`,
      );
    }
    return changeIn(fields, fieldSchemaOf(schema, side), kind, format, envelope);
  };
  if (op === 'c' || op === 'r') return [changeOf('after', '+I')];
  if (op === 'd') return [changeOf('before', '-D')];
  if (op === 'u') {
    const hasBefore = format.hasUpdateBefore && isFields(envelope.before);
    return hasBefore ? [changeOf('before', '-U'), changeOf('after', '+U')] : [changeOf('after', '+U')];
  }
  // A logical decoding message changes no row.
  if (op === 'm') return NO_CHANGES;
  throw new BadMessage(
    op === 't'
      ? 'The message says that its table was truncated, which no change of a row can express. Start the job afresh from after it, or read flow.rejects to go on with the old rows.'
      : `The message has the unknown op ${show(op)}. Check its producer, or read flow.rejects.`,
  );
}

function deletionOf(json: unknown, format: ChangeFormat): readonly Fields[] {
  const { schema, payload: key } = unwrapped(json);
  if (isFields(key)) return [changeIn(key, schema, '-D', format, {})];
  throw new BadMessage(
    "The message has no fields, so its tombstone names no row. Check the connector's key.converter.",
  );
}

function changeIn(
  fields: Fields,
  schema: ConnectSchema | undefined,
  kind: Kind,
  format: ChangeFormat,
  envelope: Fields,
): Fields {
  let isWhole = kind === '+I' || kind === '+U';
  for (const name in fields) {
    if (!isUnavailable(fields[name])) continue;
    if (kind[0] === '+' && !format.omitsUnavailable) {
      throw new BadMessage(
        `The message lacks the value of ${show(name)}, which is large and has not changed. Set the table's REPLICA IDENTITY to FULL. Or set whenUnavailable: 'omit', and make the table with patch.`,
      );
    }
    delete fields[name];
    isWhole = false;
  }
  const row = format.rowOf(withLogicalTypes(fields, schema ?? format.declared, '') as Fields, isWhole, envelope);
  row._kind = kind;
  return row;
}

function isUnavailable(value: unknown): boolean {
  if (typeof value === 'string')
    return value === UNAVAILABLE || value === UNAVAILABLE_BASE64 || value === UNAVAILABLE_HSTORE;
  if (typeof value !== 'object' || value === null) return false;
  if (value instanceof Uint8Array) return UNAVAILABLE_BYTES.equals(value);
  if (!Array.isArray(value)) return (value as Fields)[UNAVAILABLE] === UNAVAILABLE;
  // An array of numbers has the codes of the text.
  if (value.length === 1) return value[0] === UNAVAILABLE_UUID || isUnavailable(value[0]);
  return value.length === UNAVAILABLE.length && value.every((code, i) => code === UNAVAILABLE_BYTES[i]);
}
