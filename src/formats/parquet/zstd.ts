import { compress, decompress, init } from '@bokuweb/zstd-wasm';

const LEVEL = 1;

export interface Zstd {
  compress(bytes: Uint8Array): Uint8Array;
  /** A frame need not state its size. */
  decompress(frame: Uint8Array, sizeBytes: number): Uint8Array;
}

let loading: Promise<void> | undefined;

/** For the pages of Parquet files. */
export async function loadZstd(): Promise<Zstd> {
  loading ??= init();
  await loading;
  return {
    compress: (bytes) => compress(bytes, LEVEL),
    decompress: (frame, sizeBytes) => decompress(frame, { defaultHeapSize: sizeBytes }),
  };
}
