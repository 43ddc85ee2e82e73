/** In-memory stand-ins for the disk. They hold the same bytes that it would. */

import { checkpointId } from '../checkpoint/stored/manifest.js';
import { Key } from '../data/stored/key.js';
import { bufferedWriter, type FileReader, type FileStore, type FileWriter } from '../objects/store.js';
import { DROP, entryKey, isDeleted, nextEntry, runsIn } from '../state/stored/runs.js';
import { type PartitionStore, type TableId, tableNameOf } from '../state/stores/partition-store.js';
import { storeOrderOf } from '../state/stores/store-order.js';

type Tables = Map<string, Map<string, Int32Array>>;
/** Resolves when a simulated disk operation completes. */
type Delay = () => Promise<void>;

/** The storage that survives a simulated crash. */
export class MemoryDisk {
  readonly files = new Map<string, Uint8Array>();
  /** For each partition's store, what it held at each checkpoint's undo point. Undoing is going back to one. */
  readonly undoPoints = new Map<string, Map<string, Tables>>();

  /** `run` names the history of checkpoints that begins on it. */
  constructor(readonly run: string) {}
}

export class MemoryFiles implements FileStore {
  readonly location = 'the simulation';

  constructor(
    private readonly files: Map<string, Uint8Array>,
    private readonly delay: Delay,
  ) {}

  async list(): Promise<string[]> {
    return [...this.files.keys()];
  }

  async create(name: string): Promise<FileWriter> {
    return bufferedWriter(async (bytes) => {
      await this.delay();
      this.files.set(name, bytes);
      await this.delay();
    });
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
    await this.delay();
    this.files.delete(name);
  }
}

interface MemoryStoreParts {
  readonly attempt: string;
  /** The id of the checkpoint that the attempt starts from. */
  readonly restored: string;
  readonly undoPoints: Map<string, Tables>;
  readonly delay: Delay;
}

export class MemoryStore implements PartitionStore {
  private tables: Tables = new Map();

  constructor(private readonly parts: MemoryStoreParts) {}

  async open(mayReuse: boolean): Promise<TableId[] | undefined> {
    const { undoPoints, restored } = this.parts;
    const saved = mayReuse ? undoPoints.get(restored) : undefined;
    undoPoints.clear();
    if (saved === undefined) return undefined;
    undoPoints.set(restored, saved);
    this.tables = copyOf(saved);
    return [...this.tables.keys()].map((name) => {
      const [slot, namespace] = name.split(' ').map(Number);
      return { slot: slot!, namespace: namespace! };
    });
  }

  get(slot: number, namespace: number, key: Key): Int32Array | undefined {
    return this.tables.get(tableNameOf({ slot, namespace }))?.get(nameOf(key));
  }

  *scan(slot: number, namespace: number, fromOrder: number = 0): Generator<Int32Array> {
    const key = new Key();
    const table = this.tables.get(tableNameOf({ slot, namespace })) ?? [];
    const names = [...table].map(([name, entry]) => ({ name, order: storeOrderOf(entryKey(entry, 0, key).hash) }));
    for (const { name, order } of names.sort((a, b) => a.order - b.order)) {
      const entry = order >= fromOrder ? this.tables.get(tableNameOf({ slot, namespace }))?.get(name) : undefined;
      if (entry !== undefined) yield entry;
    }
  }

  write(words: Int32Array): Promise<void> {
    const key = new Key();
    for (const { kind, slot, namespace, start, end } of runsIn(words)) {
      const name = tableNameOf({ slot, namespace });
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
    return this.parts.delay();
  }

  async addUndoPoint(checkpoint: number): Promise<void> {
    const { undoPoints, attempt } = this.parts;
    undoPoints.set(checkpointId(attempt, checkpoint), copyOf(this.tables));
    // A restart from any earlier checkpoint rebuilds.
    if (undoPoints.size > 2) undoPoints.delete(undoPoints.keys().next().value!);
  }
}

function copyOf(tables: Tables): Tables {
  return new Map([...tables].flatMap(([name, table]) => (table.size > 0 ? [[name, new Map(table)]] : [])));
}

function nameOf({ words, at, length }: Key): string {
  return words.subarray(at, at + length).join();
}
