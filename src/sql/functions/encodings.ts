/** Character sets, Base64, hashes and URLs. */
import { createHash } from 'node:crypto';
import { show } from '../../base/errors.js';
import { BYTES, INT, STRING } from '../types.js';
import { type Call, type Definition, type Definitions, plain } from './call.js';
import { bufferOf } from './runtime/text.js';

interface Charset {
  encode(text: string): Buffer;
  decode(bytes: Buffer): string;
}

const littleEndian = (bytes: Buffer): string => new TextDecoder('utf-16le', { ignoreBOM: true }).decode(bytes);
const bigEndian = (bytes: Buffer): string => new TextDecoder('utf-16be', { ignoreBOM: true }).decode(bytes);

const CHARSETS = new Map<string, Charset>([
  ['UTF-8', { encode: (text) => Buffer.from(text), decode: (bytes) => bytes.toString() }],
  [
    'US-ASCII',
    {
      encode: (text) => Buffer.from(text.replace(/\P{ASCII}/gu, '?')),
      decode: (bytes) => bytes.toString('latin1').replace(/\P{ASCII}/gu, '\ufffd'),
    },
  ],
  [
    'ISO-8859-1',
    {
      encode: (text) => Buffer.from(text.replace(/[\u0100-\u{10ffff}]/gu, '?'), 'latin1'),
      decode: (bytes) => bytes.toString('latin1'),
    },
  ],
  ['UTF-16LE', { encode: (text) => Buffer.from(text, 'utf16le'), decode: littleEndian }],
  ['UTF-16BE', { encode: (text) => Buffer.from(text, 'utf16le').swap16(), decode: bigEndian }],
  [
    'UTF-16',
    {
      encode: (text) => Buffer.from(text && `\ufeff${text}`, 'utf16le').swap16(),
      decode: (bytes) =>
        (bytes[0] === 0xff && bytes[1] === 0xfe ? littleEndian : bigEndian)(bytes).replace(/^\ufeff/, ''),
    },
  ],
]);

function charsetOf(call: Call, name: string): Charset {
  return (
    CHARSETS.get(name.toUpperCase().replace(/^UTF8$/, 'UTF-8')) ??
    call.fail(`${show(name)} is not one of the character sets ${[...CHARSETS.keys()].join(', ')}.`)
  );
}

const digestOf = (algorithm: string, text: string): string => createHash(algorithm).update(text).digest('hex');
const hash = (algorithm: string): Definition => plain([STRING], STRING, (text: string) => digestOf(algorithm, text));

/** The pattern of RFC 3986, with the authority's parts. Unlike `URL`, it leaves each part as it was written. */
const URL_PARTS =
  /^(?<PROTOCOL>https?|ftp|file|jar|mailto):(?:\/\/(?<AUTHORITY>(?:(?<USERINFO>[^/?#@]*)@)?(?<HOST>\[[^\]]*\]|[^/?#:]*)(?::\d*)?)(?=[/?#]|$)|(?!\/\/))(?<FILE>(?<PATH>[^?#]*)(?:\?(?<QUERY>[^#]*))?)(?:#(?<REF>.*))?$/is;

function urlPart(url: string, part: string, key?: string): string | null {
  const value = URL_PARTS.exec(url.trim())?.groups?.[part] ?? null;
  if (key === undefined) return part === 'PROTOCOL' ? (value?.toLowerCase() ?? null) : value;
  return (
    (part === 'QUERY' ? value : null)
      ?.split('&')
      .find((pair) => pair.startsWith(`${key}=`))
      ?.slice(key.length + 1) ?? null
  );
}

function urlEncoded(text: string): string {
  return text
    .replace(/[^\w.* -]+/g, (run) => Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'))
    .replaceAll(' ', '+');
}

function urlDecoded(text: string): string | null {
  if (/%(?![\da-f]{2})/i.test(text)) return null;
  return text
    .replaceAll('+', ' ')
    .replace(/(?:%..)+/g, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

export const ENCODINGS: Definitions = {
  ENCODE: (call) =>
    call.strict(
      call.typed([STRING, STRING]),
      BYTES,
      (text: string, name: string) => new Uint8Array(charsetOf(call, name).encode(text)),
    ),
  DECODE: (call) =>
    call.strict(call.typed([BYTES, STRING]), STRING, (bytes: Uint8Array, name: string) =>
      charsetOf(call, name).decode(bufferOf(bytes)),
    ),
  TO_BASE64: plain([BYTES], STRING, (bytes: Uint8Array) => bufferOf(bytes).toString('base64')),
  FROM_BASE64: (call) =>
    call.strict(call.typed([STRING]), STRING, (text: string) =>
      /^[a-z\d+/]*={0,2}$/i.test(text)
        ? Buffer.from(text, 'base64').toString()
        : call.fail(`${show(text)} is not Base64.`),
    ),
  UNHEX: plain([STRING], BYTES, (text: string) =>
    /^[\da-f]*$/i.test(text)
      ? new Uint8Array(Buffer.from(text.length % 2 === 0 ? text : `00${text.slice(1)}`, 'hex'))
      : null,
  ),
  MD5: hash('md5'),
  SHA1: hash('sha1'),
  SHA224: hash('sha224'),
  SHA256: hash('sha256'),
  SHA384: hash('sha384'),
  SHA512: hash('sha512'),
  SHA2: (call) =>
    call.strict(call.typed([STRING, INT]), STRING, (text: string, bits: number) =>
      [224, 256, 384, 512].includes(bits)
        ? digestOf(`sha${bits}`, text)
        : call.fail('The length of SHA2 must be 224, 256, 384 or 512.'),
    ),
  PARSE_URL: plain([STRING, STRING, STRING], STRING, urlPart, 2),
  URL_ENCODE: plain([STRING], STRING, urlEncoded),
  URL_DECODE: plain([STRING], STRING, urlDecoded),
};
