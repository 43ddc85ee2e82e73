import { buffer } from 'node:stream/consumers';
import type { CheckpointStorage } from 'millrace';

/** A user's storage, which a test can watch, hold up and break. */
export class Bucket implements CheckpointStorage {
  readonly location = 'the bucket';
  readonly files = new Map<string, Buffer>();
  readBytes = 0;
  beforeWrite: (name: string, bytes: Buffer) => unknown = () => {};
  beforeRead: (name: string) => unknown = () => {};

  async list(): Promise<string[]> {
    return [...this.files.keys()];
  }

  async write(name: string, chunks: AsyncIterable<Uint8Array>, sizeBytes: number): Promise<void> {
    const bytes = await buffer(chunks);
    if (bytes.length !== sizeBytes) throw new Error(`${name} has ${bytes.length} bytes, not ${sizeBytes}`);
    await this.beforeWrite(name, bytes);
    this.files.set(name, bytes);
  }

  async size(name: string): Promise<number> {
    return this.files.get(name)!.length;
  }

  async read(name: string, offset: number, sizeBytes: number): Promise<Uint8Array> {
    await this.beforeRead(name);
    this.readBytes += sizeBytes;
    return this.files.get(name)!.subarray(offset, offset + sizeBytes);
  }

  async remove(name: string): Promise<void> {
    this.files.delete(name);
  }
}

export function refuse(): never {
  throw new Error('the bucket is down');
}

export function gate(): { readonly opened: Promise<void>; open(): void } {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
