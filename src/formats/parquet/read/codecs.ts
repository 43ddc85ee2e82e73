import { gunzipSync } from 'node:zlib';
import type { CompressionCodec, Compressors } from 'hyparquet';
import { decompressPage } from 'hyparquet/src/datapage.js';
import { compressors } from 'hyparquet-compressors';
import { zstdIfLoaded } from '../zstd.js';

const CODECS: Compressors = {
  ...compressors,
  GZIP: (bytes, sizeBytes) => gunzipSync(bytes, { maxOutputLength: sizeBytes }),
  // The library's decoder is several times slower, but needs no waiting for.
  ZSTD: (bytes, sizeBytes) => (zstdIfLoaded()?.decompress ?? compressors.ZSTD!)(bytes, sizeBytes),
};

/** The result is a plain Uint8Array that ends where its buffer does, since the library's decoders read up to there. */
export function decompress(bytes: Uint8Array, sizeBytes: number, codec: CompressionCodec): Uint8Array {
  // A page of nulls may have no bytes, which no codec takes.
  const page = sizeBytes === 0 ? new Uint8Array() : decompressPage(bytes, sizeBytes, codec, CODECS);
  const isOwn = !Buffer.isBuffer(page) && page.byteOffset + page.length === page.buffer.byteLength;
  return isOwn ? page : new Uint8Array(page);
}
