/** Replies that begin as a success, and are not one. */
import { describe, expect, test } from 'vitest';
import { PART_BYTES } from '../../src/objects/s3/parts.js';
import { S3Store } from '../../src/objects/s3/store.js';
import { bytesOf, errorOf, pathsIn, textOf } from './contract.js';
import { type Answer, fault, mockS3, reply } from './mock-s3.js';

async function storeOn(...answers: Answer[]) {
  const mock = await mockS3(...answers);
  return { ...mock, store: new S3Store('s3://bucket', { s3: mock.s3 }) };
}

/** It states no length and ends by closing the connection, so HTTP cannot tell that it was cut. */
function unframed(body: string, head = '200 OK'): Answer {
  return (response) => response.socket!.end(`HTTP/1.1 ${head}\r\nConnection: close\r\n\r\n${body}`);
}

const DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n';
const FAILURE = `${DECLARATION}<Error><Code>InternalError</Code><Message>Try again.</Message></Error>`;
const entry = (key: string, sizeBytes = 7) =>
  `<Contents><Key>${key}</Key><LastModified>2024-05-06T07:08:09Z</LastModified><Size>${sizeBytes}</Size></Contents>`;
const listing = (...parts: string[]) => `<ListBucketResult>${parts.join('')}</ListBucketResult>`;

describe('an upload in parts', () => {
  const SIZE_BYTES = PART_BYTES + 1;
  const begun = reply(200, '<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>');
  const part = reply(200, '', { etag: 'tag' });
  const completed = reply(200, ` ${DECLARATION}  <CompleteMultipartUploadResult></CompleteMultipartUploadResult>`);
  const upload = (store: S3Store) => store.upload('a', chunks(), SIZE_BYTES);
  async function* chunks() {
    yield new Uint8Array(SIZE_BYTES);
  }

  test.each([
    ['is cut after the declaration', unframed(DECLARATION)],
    ['is padding alone', reply(200, '   ')],
    ['is an error after padding', reply(200, `  ${FAILURE}`)],
    ['is an error', reply(200, FAILURE)],
    ['is cut within the result', unframed('<CompleteMultipartUploadResult><ETag>')],
  ])('is completed again if the last reply %s', async (_, answer) => {
    const { store, seen } = await storeOn(begun, part, part, answer, completed);
    await upload(store);
    expect(seen.filter(({ body }) => body.startsWith('<CompleteMultipartUpload>'))).toHaveLength(2);
  });

  test('fails, and is aborted, if no reply says that it is complete', async () => {
    const { s3, seen } = await mockS3(begun, part, part, unframed(DECLARATION));
    const store = new S3Store('s3://bucket', { s3: { ...s3, retryFor: '0ms' } });
    const error = await errorOf(() => upload(store));
    expect(error.message).toMatch(/Cannot write s3:\/\/bucket\/a: .* has been failing .*does not confirm/);
    await expect.poll(() => seen.at(-1)!.method).toBe('DELETE');
  });

  test('that an attempt with a cut reply has completed is found in the bucket', async () => {
    const script = [begun, part, part, unframed(DECLARATION), fault(404, 'NoSuchUpload')];
    await upload((await storeOn(...script, reply(200, listing(entry('a', SIZE_BYTES))))).store);
    const { store } = await storeOn(...script, reply(200, listing()));
    expect((await errorOf(() => upload(store))).message).toContain('NoSuchUpload');
  });

  test('is begun again after a cut reply, and sends a part again that got no ETag', async () => {
    const { store, seen } = await storeOn(unframed(DECLARATION), begun, reply(200), part, part, completed);
    await upload(store);
    expect(seen.at(-1)!.body.match(/<ETag>tag<\/ETag>/g)).toHaveLength(2);
  });
});

test.each([
  ['an error', reply(200, FAILURE, { etag: 'tag' })],
  ["a proxy's page", reply(200, '<html>Sign in')],
])('a write whose 200 holds %s is sent again', async (_, answer) => {
  const { store, seen } = await storeOn(answer, reply(200), answer, fault(412, 'PreconditionFailed'));
  await store.write('a', bytesOf('x'));
  expect(seen).toHaveLength(2);
  expect(await store.writeIfAbsent('a', bytesOf('x'))).toBe(false);
});

describe('a read', () => {
  const range = { offset: 2, sizeBytes: 4 };
  const partial = (body: string, span: string) => reply(206, body, { 'content-range': `bytes ${span}` });

  test.each([
    ['is cut', unframed('23', '206 Partial Content\r\nContent-Range: bytes 2-5/10')],
    ['is cut, and names no range', unframed('23', '206 Partial Content')],
    ['stops before the end of the file', partial('23', '2-3/10')],
    ['is of another range', partial('0123', '0-3/10')],
  ])('of a range is repeated if the reply %s', async (_, answer) => {
    const { store } = await storeOn(answer, partial('2345', '2-5/10'));
    expect(textOf(await store.read('a', range))).toBe('2345');
  });

  test('of a range may stop at the end of the file', async () => {
    const { store } = await storeOn(partial('23', '2-3/4'));
    expect(textOf(await store.read('a', range))).toBe('23');
  });

  test.each([
    [undefined, '0123456'],
    [range, '2345'],
  ])('of %j whose reply states no length is held to the size of the file', async (asked, expected) => {
    const size = reply(200, listing(entry('a')));
    const { store } = await storeOn(unframed('012'), size, unframed('0123456'), size);
    expect(textOf(await store.read('a', asked))).toBe(expected);
  });
});

describe('a listing', () => {
  const token = '<NextContinuationToken>t</NextContinuationToken>';

  test('that is cut is asked for again', async () => {
    const whole = listing(entry('a'), entry('b'));
    expect(await pathsIn((await storeOn(unframed(whole.slice(0, 150)), unframed(whole))).store)).toEqual(['a', 'b']);
  });

  test.each(['', '<IsTruncated> True </IsTruncated>'])('with a token and %j goes on', async (flag) => {
    const { store } = await storeOn(reply(200, listing(entry('a'), flag, token)), reply(200, listing(entry('b'))));
    expect(await pathsIn(store)).toEqual(['a', 'b']);
  });

  test("gives a file's size after an empty page", async () => {
    const empty = reply(200, listing('<IsTruncated>true</IsTruncated>', token));
    expect(await (await storeOn(empty, reply(200, listing(entry('a'))))).store.size('a')).toBe(7);
  });
});
