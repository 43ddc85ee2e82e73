import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonScanner } from '../../src/formats/json/scanner.js';
import { JsonShapes } from '../../src/formats/json/shapes.js';
import { largeIntegersAs } from '../../src/formats/json/text.js';

function readByShape(template, line, isWanted?) {
  const shapes = new JsonShapes(isWanted);
  shapes.learn(template);
  const bytes = Buffer.from(`${line}\n${template}`);
  return shapes.read(new JsonScanner(bytes, bytes.toString('latin1'), largeIntegersAs('number')));
}

function parsed(line) {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

const lineWith = ([a, b, c]) => `{"a":${a}, "né":{"__proto__": ${b},"a":{}},"a\\"":${c}}`;
const TEMPLATE = lineWith(['1', '"x"', '[1,{"y":"]"}]']);

test('a line of a known shape is read by it, whatever its values are', () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,17})(\.\d{1,17})?([eE](-\d{1,3}|\+?\d{1,2}))?$/);
  const value = fc.oneof(number, fc.json({ maxDepth: 2, stringUnit: 'grapheme' }));
  fc.assert(
    fc.property(fc.tuple(value, value, value), (values) => {
      const line = lineWith(values);
      expect(readByShape(TEMPLATE, line)).toStrictEqual(JSON.parse(line));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('a shape never reads a line otherwise than JSON.parse does', () => {
  const piece = fc.constantFrom(
    ...'0 00 1 9 - . e E + " \\ \\" \\u12 , : { } [ ] true fals nul é "a"'.split(' '),
    ' ',
    '\t',
    '\0',
  );
  const value = fc.oneof(
    fc.constant('7'),
    fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join('')),
  );
  let read = 0;
  fc.assert(
    fc.property(fc.tuple(value, value, value), fc.constantFrom('', '', '', '}', ' 1'), (values, tail) => {
      const line = lineWith(values) + tail;
      const record = readByShape(TEMPLATE, line);
      if (record === undefined) return;
      read++;
      expect(record).toStrictEqual(parsed(line));
    }),
    { seed: 2, numRuns: 10_000 },
  );
  expect(read).toBeGreaterThan(500);
});

test('a shape leaves out the fields that are not wanted, and reads no line that is not valid', () => {
  const value = fc.oneof(
    fc.json({ maxDepth: 1 }),
    fc.constantFrom('7', '"x"', '07', '7.', '1e3', '"\t"', '"\\x"', '"é"', '"', '-', ''),
  );
  let read = 0;
  fc.assert(
    fc.property(fc.tuple(value, value, value), fc.subarray(['a', 'né', 'a"']), (values, wanted) => {
      const line = lineWith(values);
      const record = readByShape(TEMPLATE, line, (name) => wanted.includes(name));
      expect(record === undefined).toBe(parsed(line) === undefined);
      if (record === undefined) return;
      read++;
      expect(record).toStrictEqual(Object.fromEntries(wanted.map((name) => [name, parsed(line)[name]])));
    }),
    { seed: 3, numRuns: 2000 },
  );
  expect(read).toBeGreaterThan(500);
});
