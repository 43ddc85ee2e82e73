import { appendFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csvFormat } from '../../src/connectors/files/csv.js';
import { fileSource } from '../../src/connectors/files/file-source.js';
import { csv, jsonl } from '../../src/connectors/files/index.js';
import { jsonlFormat } from '../../src/connectors/files/jsonl.js';
import { fileWith, lineOf, parseAll, readAll, readsOf } from '../connectors/drive.js';
import { Following } from '../connectors/following.js';
import { readBytes } from './in-memory.js';

const bytesOf = (text: string): Buffer => Buffer.from(text, 'latin1');

test.each([
  ['windows-1252', '\x80 K\xf6ln \x93', '€ Köln “'],
  ['gb18030', '\xd6\xd0\xce\xc4', '中文'],
  // The second bytes are those of a bar and a backslash.
  ['shift_jis', '\x83\x7c\x95\x5c', 'ポ表'],
])('%s is read with the option, and refused without it', (encoding, spelled, text) => {
  const table = fileWith(bytesOf(`${spelled}\n\n${spelled}|n\n${spelled}|1\n`));
  const columns = { [text]: 'string', n: 'int' } as const;
  expect(readAll(csv(table, columns, { encoding }))).toEqual({
    records: [{ [text]: text, n: 1 }],
    lines: [4],
    rejects: [],
  });
  expect(() => readAll(csv(table, columns))).toThrow('not valid UTF-8. Set the option encoding');

  const lines = fileWith(gzipSync(bytesOf(`{"a":"${spelled}"}\n`)));
  expect(readAll(jsonl(lines, { encoding })).records).toEqual([{ a: text }]);
  expect(readAll(jsonl(lines)).rejects[0]?.message).toContain('not valid UTF-8. Set the option encoding');
});

test('UTF-16 gives what UTF-8 gives, at any block size and from any position', () => {
  // The middle three have the bytes of line ends and quotes.
  const unit = fc.constantFrom('x', '1', ',', '"', '\n', '\r', 'x,x\n', '\u0a0d', '\u220a', '\u2c22', '😀');
  const text = fc.string({ unit, maxLength: 40, size: 'max' }).map((body) => `Title é\r\na,b\r\n${body}`);
  const kinds = fc.record({ isCsv: fc.boolean(), isBigEndian: fc.boolean(), mark: fc.constantFrom('', '\ufeff') });
  fc.assert(
    fc.property(text, kinds, fc.integer({ min: 1, max: 60 }), (text, kind, blockBytes) => {
      const formatIn = (encoding: string) =>
        kind.isCsv ? csvFormat({ a: 'string', b: 'string' }, { encoding }) : jsonlFormat({ encoding });
      const bytes = Buffer.from(kind.mark + text, 'utf16le');
      if (kind.isBigEndian) bytes.swap16();
      const outcome = readBytes(formatIn(kind.isBigEndian ? 'utf-16be' : 'utf-16le'), bytes, {
        blockBytes,
        resumes: true,
      });
      expect(outcome).toEqual(readBytes(formatIn('utf-8'), Buffer.from(text)));
    }),
    { seed: 6, numRuns: 400 },
  );
});

test('only the row with bytes that the encoding lacks is a reject', () => {
  const path = fileWith(bytesOf('a,n\n\x83\x7c,1\n\x81,2\nx,3\n'));
  const { records, rejects } = readAll(csv(path, { a: 'string' }, { encoding: 'shift_jis' }));
  expect(records).toEqual([{ a: 'ポ' }, { a: 'x' }]);
  expect(rejects.map(({ position, message }) => [lineOf(position), message])).toEqual([
    [3, expect.stringContaining('not valid shift_jis')],
  ]);
});

test('the mark of lost text is a reject, whatever else is in its block', () => {
  for (const last of ['b', '\ud800']) {
    const path = fileWith(Buffer.from(`"a"\n"\ufffd"\n"${last}"\n`, 'utf16le'));
    const [first] = readAll(jsonl(path, { encoding: 'utf-16le' })).rejects;
    expect([lineOf(first?.position), first?.message]).toEqual([2, expect.stringContaining('or has U+FFFD')]);
  }
});

test.each([
  ['plain', (bytes: Buffer) => bytes],
  ['gzip', gzipSync],
])('a job that stopped before a byte that is not UTF-8 resumes there with the option (%s)', (_, pack) => {
  const path = fileWith(pack(bytesOf('"abc"\n"\xf6"\n')));
  const [first] = readsOf(fileSource(path, jsonlFormat({}), 6), path);
  const source = jsonl(path, { encoding: 'windows-1252' });
  expect(parseAll(source, readsOf(source, path, first?.position))).toEqual({ records: ['ö'], lines: [2], rejects: [] });
});

test('a followed UTF-16 file waits for the rest of a character', async () => {
  const bytes = Buffer.from('\ufeff"é"\r\n"\u0a0a"\r\n', 'utf16le');
  const path = fileWith(bytes.subarray(0, -1));
  const job = new Following(jsonl(path, { follow: true, encoding: 'utf-16le' }));
  await job.reaches(['é']);
  appendFileSync(path, bytes.subarray(-1));
  await job.reaches(['é', '\u0a0a']);
  expect(job.rejects).toEqual([]);
});

test('a byte order mark that contradicts the option is refused, as is an encoding that cannot be read', () => {
  expect(() => readAll(jsonl(fileWith('\ufeff"ö"'), { encoding: 'windows-1252' }))).toThrow("encoding: 'utf-8'");
  for (const encoding of ['ansi', 'iso-2022-jp']) {
    expect(() => jsonl('absent', { encoding })).toThrow(`Cannot read the encoding '${encoding}'`);
  }
});
