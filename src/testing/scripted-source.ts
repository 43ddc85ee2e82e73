import { MillraceError, show } from '../base/errors.js';
import type { Read, Source } from '../contracts/connector.js';
import { storedCopyOf } from '../data/stored/value.js';
import type { Random } from './random.js';

/** One split of a simulated source. What is pushed waits there until the simulation runs. */
export interface ScriptedSplit<T> {
  push(...records: T[]): void;
  /** Moves the split's watermark, after what has been pushed. `Infinity` fires all timers, and does not end the input. */
  watermark(time: number): void;
  /** The split ends after what has been pushed, as a file does. */
  end(): void;
}

type Item = { readonly record: unknown } | { readonly watermark: number };

const MAX_READ_RECORDS = 64;
const DEFAULT_SPLIT = 'main';

/** A scripted split. It keeps all that was pushed, so that a restart can read it again. */
class Script implements ScriptedSplit<unknown> {
  private readonly items: Item[] = [];
  private isEnded = false;
  private changed: (() => void) | undefined;

  constructor(private readonly random: Random) {}

  push(...records: unknown[]): void {
    for (const record of records) this.add({ record: storedCopyOf(record) });
  }

  watermark(time: number): void {
    if (typeof time !== 'number' || Number.isNaN(time))
      throw new MillraceError(`A watermark is a time, not ${show(time)}.`);
    this.add({ watermark: time });
  }

  end(): void {
    this.isEnded = true;
    this.changed?.();
  }

  async *read(from: number): AsyncGenerator<Read<unknown, number>> {
    const { items } = this;
    let position = from;
    if (position === items.length) yield { records: [], position, pending: 0 };
    while (position < items.length || !this.isEnded) {
      if (position === items.length) {
        await new Promise<void>((resolve) => {
          this.changed = resolve;
        });
        continue;
      }
      const records = [];
      let watermark: number | undefined;
      for (
        let left = 1 + this.random.below(MAX_READ_RECORDS);
        left > 0 && position < items.length && watermark === undefined;
        left--
      ) {
        const item = items[position++]!;
        if ('record' in item) records.push(item.record);
        else watermark = item.watermark;
      }
      yield { records, position, watermark, pending: items.length - position };
    }
  }

  private add(item: Item): void {
    if (this.isEnded) throw new MillraceError('This split has ended, so nothing more can be pushed to it.');
    this.items.push(item);
    this.changed?.();
  }
}

/** Takes the place of a source that the job returns as a port. */
export class ScriptedSource implements Source<unknown, number> {
  private readonly scripts = new Map<string, Script>();
  private isListed = false;

  constructor(private readonly random: Random) {}

  /** The split of that name. With no name, the one that the port itself pushes to. */
  split(name: string = DEFAULT_SPLIT): ScriptedSplit<unknown> {
    if (!this.scripts.has(name)) {
      if (this.isListed) {
        const known = [...this.scripts.keys()].map(show).join(', ');
        throw new MillraceError(
          `The source has the splits ${known}. Name ${show(name)} before the simulation first runs.`,
        );
      }
      this.scripts.set(name, new Script(this.random));
    }
    return this.scripts.get(name)!;
  }

  end(): void {
    for (const name of this.splits()) this.scripts.get(name)!.end();
  }

  splits(): string[] {
    if (this.scripts.size === 0) this.split();
    this.isListed = true;
    return [...this.scripts.keys()];
  }

  read(split: string, from: number = 0): AsyncIterable<Read<unknown, number>> {
    return this.scripts.get(split)!.read(from);
  }
}
