/**
 * The messages of logical replication, as the chapters "Streaming Replication Protocol" and "Logical Replication Message
 * Formats" of PostgreSQL's manual define them. Values stay text. In version 1, a transaction comes whole after its commit.
 */
import { MillraceError } from '../../../base/errors.js';
import type { Cell } from '../types.js';

/** A cell is undefined if it is a large value that the update did not change, which the log leaves out. */
export type Tuple = (Cell | undefined)[];

export interface Relation {
  readonly tag: 'relation';
  readonly oid: number;
  readonly columns: readonly { readonly name: string; readonly typeOid: number; readonly isIdentity: boolean }[];
}

/** `before` has only the columns of the replica identity. An update lacks it if those are as they were, and not all. */
export interface RowMessage {
  readonly tag: 'row';
  readonly oid: number;
  readonly isInsert: boolean;
  readonly before: Tuple | undefined;
  readonly after: Tuple | undefined;
}

export type Message =
  | Relation
  | RowMessage
  /** `lsn` is where the transaction's commit record begins. */
  | { readonly tag: 'begin'; readonly lsn: bigint; readonly xid: number }
  /** All the transactions that committed before `lsn` have been sent. */
  | { readonly tag: 'commit' | 'keepalive'; readonly lsn: bigint }
  | { readonly tag: 'truncate'; readonly oids: readonly number[] }
  | { readonly tag: 'other' };

const HEADER_BYTES = 25;
const TEXT = 0x74;
const NULL = 0x6e;
const NEW_ROW = 0x4e;
const MS_BEFORE_2000 = Date.UTC(2000, 0);

export function parseLsn(text: string): bigint {
  const [high, low] = text.split('/');
  return (BigInt(`0x${high}`) << 32n) + BigInt(`0x${low}`);
}

export function lsnText(lsn: bigint): string {
  return `${(lsn >> 32n).toString(16)}/${(lsn & 0xffffffffn).toString(16)}`.toUpperCase();
}

/** Tells the server that it may drop its log before `lsn`, unless that is 0, and asks for a keepalive. */
export function statusUpdate(lsn: bigint): Buffer {
  const bytes = Buffer.alloc(34);
  bytes.write('r');
  for (const at of [1, 9, 17]) bytes.writeBigUInt64BE(lsn, at);
  bytes.writeBigInt64BE(BigInt(Date.now() - MS_BEFORE_2000) * 1000n, 25);
  bytes[33] = 1;
  return bytes;
}

export function decodeMessage(bytes: Buffer): Message {
  if (String.fromCharCode(bytes[0]!) === 'k') return { tag: 'keepalive', lsn: bytes.readBigUInt64BE(1) };
  const type = String.fromCharCode(bytes[HEADER_BYTES]!);
  const at = HEADER_BYTES + 1;
  switch (type) {
    case 'B':
      return { tag: 'begin', lsn: bytes.readBigUInt64BE(at), xid: bytes.readUInt32BE(at + 16) };
    case 'C':
      return { tag: 'commit', lsn: bytes.readBigUInt64BE(at + 9) };
    case 'I':
    case 'U':
    case 'D':
      return decodeRow(bytes, at, type === 'I');
    case 'R':
      return decodeRelation(bytes, at);
    case 'T': {
      const oids = Array.from({ length: bytes.readUInt32BE(at) }, (_, i) => bytes.readUInt32BE(at + 5 + 4 * i));
      return { tag: 'truncate', oids };
    }
    case 'O':
    case 'Y':
      return { tag: 'other' };
    default:
      throw new MillraceError(`The server has sent a replication message of the unknown type ${type}.`);
  }
}

function decodeRow(bytes: Buffer, start: number, isInsert: boolean): RowMessage {
  let before: Tuple | undefined;
  let after: Tuple | undefined;
  for (let at = start + 4; at < bytes.length; ) {
    const tuple: Tuple = [];
    if (bytes[at] === NEW_ROW) after = tuple;
    else before = tuple;
    const count = bytes.readUInt16BE(at + 1);
    for (at += 3; tuple.length < count; ) {
      const form = bytes[at++];
      if (form === TEXT) {
        const end = at + 4 + bytes.readUInt32BE(at);
        tuple.push(bytes.toString('utf8', at + 4, end));
        at = end;
      } else tuple.push(form === NULL ? null : undefined);
    }
  }
  return { tag: 'row', oid: bytes.readUInt32BE(start), isInsert, before, after };
}

function decodeRelation(bytes: Buffer, start: number): Relation {
  const afterSchema = bytes.indexOf(0, start + 4) + 1;
  const afterName = bytes.indexOf(0, afterSchema) + 1;
  let at = afterName + 3;
  const columns = Array.from({ length: bytes.readUInt16BE(afterName + 1) }, () => {
    const end = bytes.indexOf(0, at + 1);
    const [isIdentity, name] = [(bytes[at]! & 1) === 1, bytes.toString('utf8', at + 1, end)];
    at = end + 9;
    return { name, isIdentity, typeOid: bytes.readUInt32BE(end + 1) };
  });
  return { tag: 'relation', oid: bytes.readUInt32BE(start), columns };
}
