import { test } from 'vitest';
import { decodeValue } from '../../../src/data/stored/value.js';
import { assertSame } from './values.js';

// Checkpoints hold bytes like these. Add to the list, and never change an entry.
const STORED: [string, string, unknown][] = [
  [
    'primitives',
    '019bd40000c0c307cc64d1fc18cb3ff8000000000000cb7ff8000000000000a5c3a9e69db1d30000000000000005d84200000000000000400000000000000000',
    [undefined, null, true, 7, 100, -1000, 1.5, Number.NaN, 'é東', 5n, 2n ** 70n],
  ],
  ['objects', '01d4724092a161a46c6973740192d4724191a162024103', { a: 1, list: [{ b: 2 }, { b: 3 }] }],
  [
    'shaped objects',
    '04090c005b2261222c226c697374225d10000100000008090000000905005b2262225d110100000000000000801181e902030504000700000001000000000000f83f07010000007167',
    { a: 1, list: [{ b: -0 }, { b: 'é' }, undefined, null, true, false, 7, 1.5, '東'] },
  ],
  [
    'built-ins',
    '0194d7ff1d53530065595000d4780092a2612ba267698101a161d473009102',
    [new Date(1_700_352_000_123), /a+/gi, new Map([[1, 'a']]), new Set([2])],
  ],
  [
    'binary data',
    '0194c40101c702740102c7057405fdffffffc702741004',
    [Buffer.of(1), Uint8Array.of(2), Int32Array.of(-3), Uint8Array.of(4).buffer],
  ],
  [
    'what msgpackr would change',
    '02ff0f6f22047a65726f4e000000000000008022046c6f6e6500630200d822095f5f70726f746f5f5f49022205686f6c657361024000027b04',
    { zero: -0, lone: '\ud800', ['__proto__']: 1, holes: new Array(2) },
  ],
  [
    'built-ins beside -0',
    '02ff0f41064e00000000000000805a2000000000000000004000000000000000440000000000001440522202612b033b49022201613a022749042c01240006',
    [-0, 2n ** 70n, new Date(5), /a+/gi, new Map([[1, 'a']]), new Set([2])],
  ],
  [
    'binary data beside -0',
    '02ff0f41054e00000000000000805c0a01015c0101025c0504fdffffff420104240005',
    [-0, Buffer.of(1), Uint8Array.of(2), Int32Array.of(-3), Uint8Array.of(4).buffer],
  ],
  [
    'a row',
    '0500020000000c005b2261222c226c697374225d010008005b2262225d2020201000010000000809000000110100000000000000801181e90203050401000000000000f83f07010000007167064100000078787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878787878780000',
    { a: 1, list: [{ b: -0 }, { b: 'é' }, undefined, null, true, false, 1.5, '東', 'x'.repeat(65)] },
  ],
  [
    'a row of built-ins',
    '0500000008050000000b00000000000014400c05000000000000000a0101000000000100000081610a020100000000020000000d0400000001c40101',
    [new Date(5), 5n, new Map([[1, 'a']]), new Set([2]), Buffer.of(1)],
  ],
  [
    'a list of stamped items',
    '05000100000008005b2261225d2020200e0200000000000000001440060000000000000010000100000000000000000000001a40050000000000000081620000',
    [5, { a: 1 }, 6.5, 'b'],
  ],
];

test.each(STORED)('stored bytes of %s still open', (_, hex, value) => {
  assertSame(decodeValue(Buffer.from(hex, 'hex')), value);
});
