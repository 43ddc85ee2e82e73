/** Files under one root, each of which appears whole or not at all. Paths are relative, with `/`. */
export interface FileStore {
  /** For messages, so it holds no secret. */
  readonly location: string;
  /** The names in the root itself. */
  list(): Promise<string[]>;
  /** Starts a file in the root, which replaces any of that name once it is finished. Only one writer may use a name. */
  create(name: string): Promise<FileWriter>;
  /** Makes these finished files durable, if finishing has not. After a failure it may be called again. */
  secure?(names: readonly string[]): Promise<void>;
  /** Undefined if there is no such file. */
  open(path: string): Promise<FileReader | undefined>;
  /** A file that is not there is no error. */
  remove(path: string): Promise<void>;
}

/**
 * A store that several writers can share, with files at any depth. A folder and an S3 bucket can be one. A user's
 * `CheckpointStorage` cannot, because it has no conditional write.
 */
export interface ObjectStore extends FileStore {
  /** Undefined if there is no such file. A range is cut short where the file ends. */
  read(path: string, range?: ByteRange): Promise<Uint8Array | undefined>;
  has(path: string): Promise<boolean>;
  /** The file replaces any of that name. Unless it `isHint`, it is durable once this resolves. */
  write(path: string, bytes: Uint8Array, options?: { readonly isHint?: boolean }): Promise<void>;
  /**
   * As `write`, but returns false if the name is taken. Of several callers at once, one wins. After a lost reply the
   * winner too may get false, so a caller that needs to know reads the file.
   */
  writeIfAbsent(path: string, bytes: Uint8Array): Promise<boolean>;
  /**
   * Throws if `writeIfAbsent` would replace a file. A store that has to try it out uses the path `scratch`, which no
   * one else may, and removes that file again.
   */
  checkWriteIfAbsent(scratch: string): Promise<void>;
  /** Every file below a folder, at any depth and in no set order. `''` is the root. */
  walk(folder: string): AsyncIterable<StoredObject>;
}

export interface FileWriter {
  /** `bytes` may be reused once this resolves. */
  append(bytes: Uint8Array): Promise<void>;
  /** Publishes the file, all at once. */
  finish(): Promise<void>;
  discard(): Promise<void>;
}

export interface FileReader {
  readonly sizeBytes: number;
  /** Fills `target` from `offset`. The caller stays within `sizeBytes`. */
  read(target: Uint8Array, offset: number): Promise<void>;
  close(): Promise<void>;
}

export interface ByteRange {
  readonly offset: number;
  readonly sizeBytes: number;
}

export interface StoredObject {
  /** The path from the store's root. */
  readonly path: string;
  readonly sizeBytes: number;
  readonly modifiedMs: number;
}

/** Publishes the file if `fill` succeeds, and otherwise leaves nothing. */
export async function writeFile(
  files: FileStore,
  name: string,
  fill: (file: FileWriter) => Promise<void>,
): Promise<void> {
  const file = await files.create(name);
  try {
    await fill(file);
    await file.finish();
  } catch (error) {
    await file.discard();
    throw error;
  }
}

/** A writer that holds the file in memory until it is finished. */
export function bufferedWriter(publish: (bytes: Uint8Array) => Promise<void>): FileWriter {
  const parts: Uint8Array[] = [];
  return {
    append: async (bytes) => void parts.push(new Uint8Array(bytes)),
    finish: () => publish(Buffer.concat(parts)),
    discard: async () => {},
  };
}
