/** A multipart upload. The object appears only when the last request completes it. */

import type { S3Client, S3Request } from './client.js';
import { type HttpReply, isSuccess } from './http.js';
import { faultOf, isCompletion, uploadIdOf } from './xml.js';

/** All parts but the last have at least 5 MiB, and there are at most 10,000. */
export const PART_BYTES = 8 * 2 ** 20;
const MAX_PARTS = 10_000;

type Target = Pick<S3Request, 'action' | 'key'>;

interface Upload extends Target {
  readonly chunks: AsyncIterable<Uint8Array>;
  readonly sizeBytes: number;
}

/** An upload that has all its parts, and is not yet completed. */
export interface StagedUpload {
  readonly uploadId: string;
  readonly etags: readonly string[];
}

/** `isStored` says whether the bucket has the whole object. */
export async function uploadInParts(client: S3Client, upload: Upload, isStored: () => Promise<boolean>): Promise<void> {
  const staged = await stageUpload(client, upload);
  try {
    const ended = await endUpload(client, upload, staged);
    // An attempt whose reply was lost may have completed the upload, which the service has then forgotten.
    if (!isSuccess(ended) && !(isForgotten(ended) && (await isStored()))) throw client.refusal(upload.action, ended);
  } catch (error) {
    abortUpload(client, upload, staged.uploadId);
    throw error;
  }
}

export async function stageUpload(client: S3Client, { action, key, chunks, sizeBytes }: Upload): Promise<StagedUpload> {
  const send = async (request: Omit<S3Request, 'action' | 'key'>): Promise<HttpReply> => {
    const reply = await client.send({ action, key, ...request });
    if (!isSuccess(reply)) throw client.refusal(action, reply);
    return reply;
  };
  const begun = await send({
    method: 'POST',
    query: { uploads: '' },
    beginsObject: true,
    isWhole: ({ body }) => !!uploadIdOf(body),
  });
  const uploadId = uploadIdOf(begun.body)!;
  try {
    const etags: string[] = [];
    const partBytes = Math.max(Math.min(PART_BYTES, sizeBytes), Math.ceil(sizeBytes / MAX_PARTS));
    for await (const body of cut(chunks, partBytes)) {
      const partNumber = String(etags.length + 1);
      etags.push((await send({ method: 'PUT', query: { partNumber, uploadId }, body, isWhole: hasEtag })).etag!);
    }
    return { uploadId, etags };
  } catch (error) {
    abortUpload(client, { action, key }, uploadId);
    throw error;
  }
}

/** Returns false if the service does not know the upload, since it has been completed or aborted. */
export async function completeUpload(client: S3Client, target: Target, staged: StagedUpload): Promise<boolean> {
  const ended = await endUpload(client, target, staged);
  if (isSuccess(ended) || isForgotten(ended)) return isSuccess(ended);
  throw client.refusal(target.action, ended);
}

function endUpload(client: S3Client, { action, key }: Target, { uploadId, etags }: StagedUpload): Promise<HttpReply> {
  const parts = etags.map((etag, index) => {
    const text = etag.replace(/[<>&]/g, (char) => `&#${char.charCodeAt(0)};`);
    return `<Part><PartNumber>${index + 1}</PartNumber><ETag>${text}</ETag></Part>`;
  });
  const body = Buffer.from(`<CompleteMultipartUpload>${parts.join('')}</CompleteMultipartUpload>`);
  // The service sends its 200 before it knows whether it can complete the upload, so only the document counts.
  const isWhole = (reply: HttpReply): boolean => isCompletion(reply.body);
  return client.send({ action, key, method: 'POST', query: { uploadId }, body, isWhole });
}

/** Parts that are left behind are paid for, and no listing of objects shows them. */
function abortUpload(client: S3Client, { action, key }: Target, uploadId: string): void {
  void client.send({ action, key, method: 'DELETE', query: { uploadId } }).catch(() => {});
}

function isForgotten({ body }: HttpReply): boolean {
  return faultOf(body).code === 'NoSuchUpload';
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
