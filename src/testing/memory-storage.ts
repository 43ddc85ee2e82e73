/** Stand-ins for the disk. They hold the very bytes that it would. */
import { Key } from '../core/key.js';
import type { CheckpointStorage, FileReader, FileWriter, StateStore } from '../core/storage.js';
import { DROP, entryKey, isDeleted, nextEntry, runsIn } from '../state/runs.js';

export class MemoryStorage implements CheckpointStorage {
  readonly location = 'the simulation';

  constructor(private readonly files: Map<string, Uint8Array> = new Map()) {}

  /** What a crash at this moment would leave. */
  copy(): MemoryStorage {
    return new MemoryStorage(new Map(this.files));
  }

  async list(): Promise<string[]> {
    return [...this.files.keys()];
  }

  async create(name: string): Promise<FileWriter> {
    const parts: Uint8Array[] = [];
    return {
      append: async (bytes) => void parts.push(new Uint8Array(bytes)),
      finish: async () => void this.files.set(name, Buffer.concat(parts)),
      discard: async () => {},
    };
  }

  async open(name: string): Promise<FileReader> {
    const bytes = this.files.get(name)!;
    return {
      sizeBytes: bytes.length,
      read: async (target, offset) => target.set(bytes.subarray(offset, offset + target.length)),
      close: async () => {},
    };
  }

  async remove(name: string): Promise<void> {
    this.files.delete(name);
  }
}

export class MemoryStore implements StateStore {
  private readonly tables = new Map<string, Map<string, Int32Array>>();

  get(slot: number, namespace: number, key: Key): Int32Array | undefined {
    return this.tables.get(`${slot} ${namespace}`)?.get(nameOf(key));
  }

  scan(slot: number, namespace: number): Iterable<Int32Array> {
    return this.tables.get(`${slot} ${namespace}`)?.values() ?? [];
  }

  async write(words: Int32Array): Promise<void> {
    const key = new Key();
    for (const { kind, slot, namespace, start, end } of runsIn(words)) {
      const name = `${slot} ${namespace}`;
      if (kind === DROP) {
        this.tables.delete(name);
        continue;
      }
      const table = this.tables.get(name) ?? new Map<string, Int32Array>();
      this.tables.set(name, table);
      for (let at = start; at < end; at = nextEntry(words, at)) {
        if (isDeleted(words, at)) table.delete(nameOf(entryKey(words, at, key)));
        else table.set(nameOf(entryKey(words, at, key)), words.slice(at, nextEntry(words, at)));
      }
    }
  }
}

function nameOf({ words, at, length }: Key): string {
  return words.subarray(at, at + length).join();
}
