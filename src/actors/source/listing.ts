import { MillraceError, show } from '../../base/errors.js';
import type { SplitNames } from '../../contracts/connector.js';
import type { SourceStep } from '../../plan/logical.js';
import type { ActorContext } from '../actor.js';

/** An asynchronous listing that is silent for this long is taken to have named all the initial splits. */
const SETTLE_MS = 100;
/** The first name gets longer, since finding it may take a walk through folders. */
const FIRST_NAME_MS = 2000;
const NAMES_PER_STEP = 256;

/** Discovers a source's splits. It runs in the source's lead. */
export class Listing {
  /** True once the initial splits are known, so that the watermark may move. */
  isSettled = false;
  /** True once no more splits will be found. */
  isEnded = false;

  private iterator: Iterator<string> | AsyncIterator<string> | undefined = undefined;
  private hasBegun = false;
  private isWaiting = false;
  private silentSince: number;
  private readonly known: Set<string>;

  constructor(
    private readonly plan: SourceStep,
    restored: readonly string[],
    private readonly context: ActorContext,
    private readonly found: (split: string) => void,
  ) {
    this.known = new Set(restored);
    this.silentSince = context.clock.now();
  }

  step(): boolean {
    if (this.isEnded) return false;
    if (!this.hasBegun) this.begin();
    if (this.iterator === undefined) return false;
    if (this.isWaiting) return this.settleIfSilent();
    for (let n = 0; n < NAMES_PER_STEP && !this.isEnded && !this.isWaiting; n++) {
      const result = this.iterator.next();
      if (!('then' in result)) {
        this.accept(result);
        continue;
      }
      this.isWaiting = true;
      this.silentSince = this.context.clock.now();
      this.context.tasks.after(result, (awaited) => {
        this.isWaiting = false;
        this.accept(awaited);
      });
    }
    return true;
  }

  async close(): Promise<void> {
    if (!this.isEnded) await this.iterator?.return?.();
  }

  private begin(): void {
    this.hasBegun = true;
    const names = this.plan.source.splits(this.context.connector, [...this.known]);
    const use = (listing: SplitNames): void => {
      this.iterator = iteratorOf(listing, 'splits');
    };
    if (names instanceof Promise) this.context.tasks.after(names, use);
    else use(names);
  }

  private accept(result: IteratorResult<string>): void {
    if (result.done) {
      this.isSettled = this.isEnded = true;
    } else if (typeof result.value !== 'string') {
      throw new MillraceError(`The source's splits gave ${show(result.value)}. A split's name is a string.`);
    } else if (!this.known.has(result.value)) {
      this.known.add(result.value);
      this.found(result.value);
    }
  }

  private settleIfSilent(): boolean {
    if (this.isSettled) return false;
    const { clock } = this.context;
    const dueAt = this.silentSince + (this.known.size === 0 ? FIRST_NAME_MS : SETTLE_MS);
    this.isSettled = clock.now() >= dueAt;
    if (!this.isSettled) clock.wakeAt(dueAt);
    return this.isSettled;
  }
}

export function iteratorOf<T>(items: Iterable<T> | AsyncIterable<T>, method: string): Iterator<T> | AsyncIterator<T> {
  if (typeof items === 'object' && items !== null) {
    if (Symbol.asyncIterator in items) return items[Symbol.asyncIterator]();
    if (Symbol.iterator in items) return items[Symbol.iterator]();
  }
  throw new MillraceError(`The source's ${method} returned ${show(items)}. Return an array, or make it a generator.`);
}
