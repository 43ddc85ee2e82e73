/** A multipart upload. The object appears only when the last request completes it. */

import type { S3Client, S3Request } from './client.js';
import { type HttpReply, isSuccess } from './http.js';
import { faultOf, isCompletion, uploadIdOf } from './xml.js';

/** All parts but the last have at least 5 MiB, and there are at most 10,000. */
export const PART_BYTES = 8 * 2 ** 20;
const MAX_PARTS = 10_000;

interface Upload extends Pick<S3Request, 'action' | 'key'> {
  readonly chunks: AsyncIterable<Uint8Array>;
  readonly sizeBytes: number;
  /** Whether the bucket has the whole object. */
  isStored(): Promise<boolean>;
}

export async function uploadInParts(client: S3Client, upload: Upload): Promise<void> {
  const { action, key, chunks, sizeBytes } = upload;
  const send = async (request: Omit<S3Request, 'action' | 'key'>): Promise<HttpReply> => {
    const reply = await client.send({ action, key, ...request });
    if (!isSuccess(reply)) throw client.refusal(action, reply);
    return reply;
  };
  const begun = await send({ method: 'POST', query: { uploads: '' }, isWhole: ({ body }) => !!uploadIdOf(body) });
  const uploadId = uploadIdOf(begun.body)!;
  try {
    const parts: string[] = [];
    for await (const body of cut(chunks, Math.max(PART_BYTES, Math.ceil(sizeBytes / MAX_PARTS)))) {
      const partNumber = String(parts.length + 1);
      const { etag } = await send({ method: 'PUT', query: { partNumber, uploadId }, body, isWhole: hasEtag });
      const text = etag!.replace(/[<>&]/g, (char) => `&#${char.charCodeAt(0)};`);
      parts.push(`<Part><PartNumber>${partNumber}</PartNumber><ETag>${text}</ETag></Part>`);
    }
    const body = Buffer.from(`<CompleteMultipartUpload>${parts.join('')}</CompleteMultipartUpload>`);
    // The service sends its 200 before it knows whether it can complete the upload, so only the document counts.
    const isWhole = (reply: HttpReply): boolean => isCompletion(reply.body);
    const ended = await client.send({ action, key, method: 'POST', query: { uploadId }, body, isWhole });
    // An attempt whose reply was lost may have completed the upload, which the service has then forgotten.
    const isDone = isSuccess(ended) || (faultOf(ended.body).code === 'NoSuchUpload' && (await upload.isStored()));
    if (!isDone) throw client.refusal(action, ended);
  } catch (error) {
    // Parts that are left behind are paid for, and no listing of objects shows them.
    void send({ method: 'DELETE', query: { uploadId } }).catch(() => {});
    throw error;
  }
}

function hasEtag({ etag, body }: HttpReply): boolean {
  return Boolean(etag) && faultOf(body).code === '';
}

/** Each part is valid until the next is taken. Some services want all but the last to be of one size. */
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
