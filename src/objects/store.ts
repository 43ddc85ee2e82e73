/** Whole files under one root, as both a folder and an S3 bucket can keep them. Paths are relative, with `/`. */
export interface ObjectStore {
  /** For messages, so it holds no secret. */
  readonly location: string;
  /** Undefined if there is no such file. A range is cut short where the file ends. */
  read(path: string, range?: ByteRange): Promise<Uint8Array | undefined>;
  has(path: string): Promise<boolean>;
  /** The file appears whole or not at all, and replaces any. Unless it `isHint`, it is durable once this resolves. */
  write(path: string, bytes: Uint8Array, options?: { readonly isHint?: boolean }): Promise<void>;
  /**
   * As `write`, but returns false if the name is taken. Of several callers at once, one wins. After a lost reply the
   * winner too may get false, so a caller that needs to know reads the file.
   */
  create(path: string, bytes: Uint8Array): Promise<boolean>;
  /**
   * Throws if `create` would replace a file. A store that has to try it out uses the path `scratch`, which no one else
   * may, and removes that file again.
   */
  checkCreate(scratch: string): Promise<void>;
  /** A file that is not there is no error. */
  remove(path: string): Promise<void>;
  /** Every file below a folder, at any depth and in no set order. `''` is the root. */
  list(folder: string): AsyncIterable<StoredObject>;
}

export interface ByteRange {
  readonly offset: number;
  readonly sizeBytes: number;
}

export interface StoredObject {
  /** From the root. */
  readonly path: string;
  readonly sizeBytes: number;
  readonly modifiedMs: number;
}
