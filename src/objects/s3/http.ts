/**
 * One HTTP request and its whole reply. This is not `fetch`, which cannot tell a slow upload from a stalled one, and
 * unpacks a file that was stored with a Content-Encoding.
 */
import http from 'node:http';
import https from 'node:https';
import { agentFor } from './agents.js';

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Uint8Array | undefined;
  readonly proxy: string | undefined;
  /** Whether a reply of success is a file, and so of any size. */
  readonly expectsFile: boolean;
  /** How long no byte may move in either direction. */
  readonly stallMs: number;
  readonly signal: AbortSignal | undefined;
}

export interface HttpReply {
  readonly status: number;
  readonly etag?: string | undefined;
  readonly contentRange: string | undefined;
  /** False if the body ended only by the closing of the connection, so that a cut one looks whole. */
  readonly isFramed: boolean;
  /** Owns its whole buffer. */
  readonly body: Uint8Array;
}

/** A page of 1,000 of the longest keys, with every byte escaped, is about 4 MB. */
const MAX_DOCUMENT_BYTES = 16 * 2 ** 20;

export function isSuccess({ status }: HttpReply): boolean {
  return status >= 200 && status < 300;
}

export function exchange(asked: HttpRequest): Promise<HttpReply> {
  const { method, url, headers, body, proxy, expectsFile, stallMs, signal } = asked;
  const { request } = url.protocol === 'https:' ? https : http;
  const agent = agentFor(url.protocol, proxy);
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method, headers, agent, signal, timeout: stallMs });
    const fail = (error: unknown): void => {
      reject(error);
      outgoing.destroy();
    };
    outgoing.on('error', fail);
    // A socket from the pool comes with the pool's timeout.
    outgoing.setTimeout(stallMs, () => fail(new Error(`nothing was sent or received for ${stallMs} ms`)));
    outgoing.on('response', (incoming) => {
      const status = incoming.statusCode!;
      readAll(incoming, expectsFile && status < 300 ? Infinity : MAX_DOCUMENT_BYTES).then((bytes) => {
        const { etag, 'content-range': contentRange, 'content-length': length } = incoming.headers;
        const isFramed = length !== undefined || /chunked$/i.test(incoming.headers['transfer-encoding'] ?? '');
        resolve({ status, etag, contentRange, isFramed, body: bytes });
        // A server that refuses an upload may never read the rest of it.
        if (!outgoing.writableFinished) outgoing.destroy();
      }, fail);
    });
    outgoing.end(body);
  });
}

async function readAll(incoming: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let sizeBytes = 0;
  for await (const chunk of incoming) {
    sizeBytes += chunk.length;
    if (sizeBytes > maxBytes) throw new Error(`the reply is longer than ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  const joined = Buffer.concat(chunks);
  // A small buffer is a view of Node's shared pool, so it is copied out.
  return joined.buffer.byteLength === sizeBytes ? new Uint8Array(joined.buffer) : new Uint8Array(joined);
}
