/**
 * A source that a test writes to while the job runs, and a sink that it reads back. Both go through files in V8's
 * own format, so any value makes the trip, into threads and processes alike, without Millrace's codecs.
 */
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import { files, type Source, type Stream } from 'millrace';

export const POLL_MS = 5;
const END = 'end';

/** Each split is a folder of numbered reads. */
export class Feed {
  private readonly written = new Map<string, number>();

  constructor(private readonly root: string) {}

  push(records: readonly unknown[], split = 'main'): this {
    return this.write(split, records);
  }

  end(split = 'main'): this {
    return this.write(split, END);
  }

  /** Ends a live listing. */
  close(): void {
    writeFileSync(join(this.root, 'closed'), '');
  }

  private write(split: string, read: unknown): this {
    const number = this.written.get(split) ?? 0;
    this.written.set(split, number + 1);
    const [draft, folder] = [join(this.root, 'draft'), join(this.root, 'feed', split)];
    for (const path of [draft, dirname(folder)]) mkdirSync(path, { recursive: true });
    writeFileSync(join(draft, String(number)), serialize(read));
    // A split appears together with its first read.
    if (number === 0) renameSync(draft, folder);
    else renameSync(join(draft, String(number)), join(folder, String(number)));
    return this;
  }
}

export function feed<T>(root: string, listing: 'once' | 'live' = 'once'): Source<T, number> {
  const list = (): string[] => readdirSync(join(root, 'feed')).sort();
  async function* watch(signal: AbortSignal): AsyncGenerator<string> {
    for (const seen = new Set<string>(); ; await setTimeout(POLL_MS, undefined, { signal })) {
      const isClosed = existsSync(join(root, 'closed'));
      for (const split of list()) if (!seen.has(split) && seen.add(split)) yield split;
      if (isClosed) return;
    }
  }
  return {
    splits: ({ signal }) => (listing === 'once' ? list() : watch(signal)),
    async *read(split, from, { signal }) {
      for (let number = from ?? 0; ; number++) {
        const path = join(root, 'feed', split, String(number));
        await appeared(path, signal);
        const records = deserialize(readFileSync(path));
        if (records === END) return;
        yield { records, position: number + 1 };
      }
    },
    committed: (split, position) => appendFileSync(join(root, 'committed'), `${split} ${position}\n`),
  };
}

/** A live listing of splits that are whole when they appear, and are read without waiting, as dropped files are. */
export function droppedFeed<T>(root: string): Source<T, number> {
  return {
    splits: feed(root, 'live').splits,
    *read(split, from) {
      if (from !== undefined) return;
      yield { records: deserialize(readFileSync(join(root, 'feed', split, '0'))), position: 1 };
    },
  };
}

export async function appeared(path: string, signal: AbortSignal): Promise<void> {
  while (!existsSync(path)) await setTimeout(POLL_MS, undefined, { signal });
}

/** Commits a stream to the folder `name`, for {@link captured}. */
export function capture(stream: Stream<unknown>, root: string, name: string): void {
  stream.map((record) => serialize(record).toString('base64')).to(name, files(join(root, name)));
}

export function captured<Row>(root: string, name: string): Row[] {
  return committedRows<string>(join(root, name)).map((text) => deserialize(Buffer.from(text, 'base64')));
}

export function committedFiles(dir: string): string[] {
  return existsSync(dir) ? readdirSync(dir).filter((name) => name.endsWith('.jsonl')) : [];
}

/** What `files(dir)` has published, oldest checkpoint first. */
export function committedRows<Row>(dir: string): Row[] {
  return committedFiles(dir)
    .sort()
    .flatMap((name) => readFileSync(join(dir, name), 'utf8').split('\n').slice(0, -1))
    .map((line) => JSON.parse(line) as Row);
}
