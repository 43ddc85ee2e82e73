import type { BlockRead, BlockSource, Decoded } from 'millrace';
import type { ScriptedSplit } from 'millrace/testing';
import type { Event } from './event.js';

const BLOCK_RECORDS = 16;

class BlockSplit implements ScriptedSplit<Event> {
  private readonly blocks: { readonly block: Event[]; readonly watermark?: number }[] = [];
  private isEnded = false;
  private waiting: (() => void)[] = [];

  push(...events: Event[]): void {
    for (let i = 0; i < events.length; i += BLOCK_RECORDS)
      this.blocks.push({ block: events.slice(i, i + BLOCK_RECORDS) });
    this.wake();
  }

  watermark(watermark: number): void {
    this.blocks.push({ block: [], watermark });
    this.wake();
  }

  end(): void {
    this.isEnded = true;
    this.wake();
  }

  async *read(from: number): AsyncGenerator<BlockRead<Event[], number>> {
    const { blocks } = this;
    for (let position = from; position < blocks.length || !this.isEnded; ) {
      if (position === blocks.length) await new Promise<void>((resolve) => this.waiting.push(resolve));
      else yield { ...blocks[position++]!, position, pending: blocks.length - position };
    }
  }

  private wake(): void {
    for (const resolve of this.waiting.splice(0)) resolve();
  }
}

/** A block source that is pushed to like a scripted one. A simulation reads it as it is. */
export class BlockFeed implements BlockSource<Event, number, Event[]> {
  private readonly named: Map<string, BlockSplit>;

  constructor(names: readonly string[]) {
    this.named = new Map(names.map((name) => [name, new BlockSplit()]));
  }

  split(name: string): BlockSplit {
    return this.named.get(name)!;
  }

  splits(): string[] {
    return [...this.named.keys()];
  }

  read(split: string, from: number = 0): AsyncIterable<BlockRead<Event[], number>> {
    return this.split(split).read(from);
  }

  parse(records: Event[]): Decoded<Event> {
    return { records };
  }
}
