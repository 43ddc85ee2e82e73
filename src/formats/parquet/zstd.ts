const LEVEL = 1;

export interface Zstd {
  compress(bytes: Uint8Array): Uint8Array;
  /** A frame need not state its size. */
  decompress(frame: Uint8Array, sizeBytes: number): Uint8Array;
}

let loading: Promise<Zstd> | undefined;
let loaded: Zstd | undefined;

/** For the pages of Parquet files. */
export function loadZstd(): Promise<Zstd> {
  loading ??= import('@bokuweb/zstd-wasm').then(async ({ compress, decompress, init }) => {
    await init();
    loaded = {
      compress: (bytes) => compress(bytes, LEVEL),
      decompress: (frame, sizeBytes) => decompress(frame, { defaultHeapSize: sizeBytes }),
    };
    return loaded;
  });
  return loading;
}

/** For a caller that cannot wait, and has another way meanwhile. The first call begins the loading. */
export function zstdIfLoaded(): Zstd | undefined {
  if (loading === undefined) loadZstd().catch(() => {});
  return loaded;
}
