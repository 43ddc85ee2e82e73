/** In-memory stand-ins for the disk. They hold the same bytes that it would. */

import { checkpointId } from '../checkpoint/stored/manifest.js';
import { bufferedWriter, type FileReader, type FileStore, type FileWriter } from '../objects/store.js';
import type { BlockStore, BlockWrite, FoundRoot } from '../state/stores/partition-store.js';

/** What one partition's store holds: its blocks by id, and its roots by the id of their checkpoint. */
interface StoredBlocks {
  readonly blocks: Map<number, Int32Array>;
  readonly roots: Map<string, Float64Array>;
}

/** Resolves when a simulated disk operation completes. */
type Delay = () => Promise<void>;

/** The storage that survives a simulated crash. */
export class MemoryDisk {
  readonly files = new Map<string, Uint8Array>();
  readonly stores = new Map<string, StoredBlocks>();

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
  readonly delay: Delay;
}

export class MemoryStore implements BlockStore {
  private readonly stored: StoredBlocks;
  private queue: Promise<void> = Promise.resolve();

  constructor(
    disk: MemoryDisk,
    name: string,
    private readonly parts: MemoryStoreParts,
  ) {
    this.stored = disk.stores.get(name) ?? { blocks: new Map(), roots: new Map() };
    disk.stores.set(name, this.stored);
  }

  async open(mayReuse: boolean): Promise<FoundRoot | undefined> {
    const { blocks, roots } = this.stored;
    const root = mayReuse ? roots.get(this.parts.restored) : undefined;
    roots.clear();
    if (root === undefined) return void blocks.clear();
    roots.set(this.parts.restored, root);
    return { root, end: ([...blocks.keys()].at(-1) ?? 0) + 1 };
  }

  get(id: number): Int32Array | undefined {
    return this.stored.blocks.get(id);
  }

  write({ first, blocks: words, removed }: BlockWrite): Promise<void> {
    const { blocks } = this.stored;
    return this.later(() => {
      for (let at = 0, id = first; at < words.length; at += words[at]!)
        blocks.set(id++, words.slice(at, at + words[at]!));
      for (let i = 0; i < removed.length; i += 2)
        for (let id = removed[i]!; id < removed[i + 1]!; id++) blocks.delete(id);
    });
  }

  saveRoot(checkpoint: number, root: Float64Array): Promise<void> {
    const { roots } = this.stored;
    return this.later(() => {
      roots.set(checkpointId(this.parts.attempt, checkpoint), root);
      // A restart from any earlier checkpoint rebuilds.
      if (roots.size > 2) roots.delete(roots.keys().next().value!);
    });
  }

  private later(work: () => void): Promise<void> {
    this.queue = this.queue.then(this.parts.delay).then(work);
    return this.queue;
  }
}
