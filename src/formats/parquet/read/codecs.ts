import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { decompress as decompressZstd } from 'fzstd';
import type { CompressionCodec, Compressors } from 'hyparquet';
import { decompressPage } from 'hyparquet/src/datapage.js';
// The package's main module takes each thread 10 ms to load, for codecs that Node has itself.
import { decompressLz4, decompressLz4Raw } from 'hyparquet-compressors/src/lz4.js';
import { snappyUncompressor } from 'hysnappy';
import { zstdIfLoaded } from '../zstd.js';
import { decompressLongs } from '../zstd-longs.js';

let uncompressSnappy: Compressors['SNAPPY'];

const CODECS: Compressors = {
  SNAPPY: (bytes, sizeBytes) => {
    uncompressSnappy ??= snappyUncompressor();
    return uncompressSnappy(bytes, sizeBytes);
  },
  LZ4: decompressLz4,
  LZ4_RAW: decompressLz4Raw,
  GZIP: (bytes, sizeBytes) => gunzipSync(bytes, { maxOutputLength: sizeBytes }),
  BROTLI: (bytes, sizeBytes) => brotliDecompressSync(bytes, { maxOutputLength: sizeBytes }),
  // The last of these is several times slower, but needs no waiting for.
  ZSTD: (bytes, sizeBytes) =>
    decompressLongs(bytes, sizeBytes) ?? zstdIfLoaded()?.decompress(bytes, sizeBytes) ?? decompressZstd(bytes),
};

/** The result is a plain Uint8Array that ends where its buffer does, since the library's decoders read up to there. */
export function decompress(bytes: Uint8Array, sizeBytes: number, codec: CompressionCodec): Uint8Array {
  // A page of nulls may have no bytes, which no codec takes.
  const page = sizeBytes === 0 ? new Uint8Array() : decompressPage(bytes, sizeBytes, codec, CODECS);
  const isOwn = !Buffer.isBuffer(page) && page.byteOffset + page.length === page.buffer.byteLength;
  return isOwn ? page : new Uint8Array(page);
}
