/** The files of a job's checkpoints, as the engine reads and writes them: immutable, under one flat set of names. */
export interface CheckpointFiles {
  /** For messages. */
  readonly location: string;
  list(): Promise<string[]>;
  /** A new file. Until `finish` resolves it may be missing or partial under another name, never under this one. */
  create(name: string): Promise<FileWriter>;
  /** Makes these finished files durable, if finishing has not. After a failure it may be called again. */
  secure?(names: readonly string[]): Promise<void>;
  open(name: string): Promise<FileReader>;
  remove(name: string): Promise<void>;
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

/** Publishes the file if `fill` succeeds, and otherwise leaves nothing. */
export async function writeFile(
  files: CheckpointFiles,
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

/** The same files, with the size of every append told to `count`. */
export function metered(files: CheckpointFiles, count: (sizeBytes: number) => void): CheckpointFiles {
  return {
    location: files.location,
    list: () => files.list(),
    secure: async (names) => files.secure?.(names),
    open: (name) => files.open(name),
    remove: (name) => files.remove(name),
    async create(name) {
      const file = await files.create(name);
      const append = (bytes: Uint8Array): Promise<void> => {
        count(bytes.length);
        return file.append(bytes);
      };
      return { ...file, append };
    },
  };
}
