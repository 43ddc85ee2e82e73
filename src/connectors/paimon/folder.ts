import { randomUUID } from 'node:crypto';
import { MillraceError } from '../../base/errors.js';
import type { ObjectStore } from '../../objects/store.js';
import { slicesOf } from '../lists.js';

const REMOVALS_AT_ONCE = 16;

/** The file may have just expired, so the caller looks at the table again, or fails and restarts the job. */
export class MissingFile extends MillraceError {}

/** Resolves with undefined where `reading` needs a file that is gone. */
export function unlessMissing<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => (error instanceof MissingFile ? undefined : Promise.reject(error)));
}

/** A table's files as bytes and JSON, with errors that name them. */
export class TableFolder {
  readonly location: string;

  constructor(readonly store: ObjectStore) {
    this.location = store.location;
  }

  async readWhole(path: string, sizeBytes?: number): Promise<Uint8Array> {
    const bytes = await this.store.read(path);
    if (bytes === undefined) throw this.missing(path);
    if (sizeBytes === undefined || bytes.length === sizeBytes) return bytes;
    throw this.damaged(path, `it has ${bytes.length} bytes, and should have ${sizeBytes}`);
  }

  async readJson<T>(path: string): Promise<T | undefined> {
    const bytes = await this.store.read(path);
    try {
      return bytes && JSON.parse(new TextDecoder().decode(bytes));
    } catch (error) {
      throw this.damaged(path, (error as Error).message);
    }
  }

  /** The numbers that end the paths with that beginning, in order. */
  async numbersAfter(prefix: string): Promise<number[]> {
    const numbers: number[] = [];
    for await (const { path } of this.store.walk(prefix.slice(0, prefix.lastIndexOf('/')))) {
      const rest = path.slice(prefix.length);
      if (path.startsWith(prefix) && /^\d+$/.test(rest)) numbers.push(Number(rest));
    }
    return numbers.sort((a, b) => a - b);
  }

  /** Refuses a store in which two writers could both create a snapshot. What a kill leaves counts as an orphan. */
  checkCreate(): Promise<void> {
    return this.store.checkWriteIfAbsent(`millrace/.${randomUUID()}.tmp`);
  }

  async removeAll(paths: readonly string[]): Promise<void> {
    for (const some of slicesOf(paths, REMOVALS_AT_ONCE))
      await Promise.all(some.map((path) => this.store.remove(path)));
  }

  missing(path: string): MissingFile {
    const problem =
      `The table ${this.location} lacks the file ${path}. If its snapshot expired while it was being read, raise ` +
      "'snapshot.time-retained'. Otherwise, restore the file.";
    return new MissingFile(problem, {}, { cause: new Error(`${path} is missing.`) });
  }

  damaged(path: string, why: string): MillraceError {
    return new MillraceError(`The file ${path} of the table ${this.location} is damaged: ${why}. Restore it.`);
  }
}
