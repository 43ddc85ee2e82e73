/** A multipart upload. The object appears only when the last request completes it. */
import type { HttpReply } from './http.js';
import type { S3Client, S3Request } from './s3-client.js';
import { faultOf, uploadIdOf } from './s3-xml.js';

/** All parts but the last have at least 5 MiB, and there are at most 10,000. */
export const PART_BYTES = 8 * 2 ** 20;
const MAX_PARTS = 10_000;

export async function uploadInParts(
  client: S3Client,
  { action, key }: S3Request,
  chunks: AsyncIterable<Uint8Array>,
  sizeBytes: number,
): Promise<void> {
  const send = async (request: Omit<S3Request, 'action' | 'key'>): Promise<HttpReply> => {
    const reply = await client.send({ action, key, ...request });
    // The service may find that it cannot complete an upload after it has begun a reply of success.
    if (reply.status >= 300 || faultOf(reply.body).code !== '') throw client.refusal(action, reply);
    return reply;
  };
  const begun = await send({ method: 'POST', query: { uploads: '' } });
  const uploadId = uploadIdOf(begun.body);
  if (uploadId === undefined) throw client.refusal(action, begun);
  try {
    const parts: string[] = [];
    for await (const body of cut(chunks, Math.max(PART_BYTES, Math.ceil(sizeBytes / MAX_PARTS)))) {
      const partNumber = String(parts.length + 1);
      const { etag = '' } = await send({ method: 'PUT', query: { partNumber, uploadId }, body });
      const text = etag.replace(/[<>&]/g, (mark) => `&#${mark.charCodeAt(0)};`);
      parts.push(`<Part><PartNumber>${partNumber}</PartNumber><ETag>${text}</ETag></Part>`);
    }
    const body = Buffer.from(`<CompleteMultipartUpload>${parts.join('')}</CompleteMultipartUpload>`);
    await send({ method: 'POST', query: { uploadId }, body });
  } catch (error) {
    // Parts that are left behind are paid for, and no listing of objects shows them.
    void send({ method: 'DELETE', query: { uploadId } }).catch(() => {});
    throw error;
  }
}

/** Each is valid until the next. Some services want all but the last to be of one size. */
async function* cut(chunks: AsyncIterable<Uint8Array>, partBytes: number): AsyncGenerator<Uint8Array> {
  const part = new Uint8Array(partBytes);
  let filled = 0;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) {
      const piece = chunk.subarray(at, at + partBytes - filled);
      part.set(piece, filled);
      at += piece.length;
      filled = (filled + piece.length) % partBytes;
      if (filled === 0) yield part;
    }
  }
  if (filled > 0) yield part.subarray(0, filled);
}
