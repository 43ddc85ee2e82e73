/** Runs a source of files again and again, and keeps its splits as a checkpoint does. */
import type { BlockSource, Decoded, Source, SplitState } from '../../src/contracts/connector.js';
import { context } from './drive.js';

export type AnySource = Source<unknown> | BlockSource<unknown>;

export class Rerun {
  constructor(public splits: readonly SplitState<unknown>[] = []) {}

  /** The field `n` of each record that this run gives. It stops after `maxReads` reads. */
  async run(source: AnySource, maxReads: number = Infinity): Promise<unknown[]> {
    const stored = structuredClone(this.splits);
    const known = (await source.reconcile?.(stored, context())) ?? stored;
    const names = new Set(known.map(({ name }) => name));
    if (names.size !== stored.length) throw new Error('Each stored split needs a name of its own.');
    const listed = source.splits(context(), [...names]) as string[];
    const fresh = listed
      .filter((name) => !names.has(name))
      .map((name) => ({ name, position: undefined, isDone: false }));
    const splits = [...known, ...fresh].map((split) => ({ ...split }));
    const values: unknown[] = [];
    let readCount = 0;
    for (const split of splits) {
      if (split.isDone || readCount >= maxReads) continue;
      for await (const read of source.read(split.name, split.position, context())) {
        const { records, rejects = [] }: Decoded<unknown> =
          'block' in read ? (source as BlockSource<unknown>).parse(read.block) : read;
        if (rejects[0]) throw new Error(rejects[0].message);
        for (const record of records) values.push((record as { n: unknown }).n);
        split.position = read.position;
        if (++readCount >= maxReads) break;
      }
      split.isDone = readCount < maxReads;
    }
    this.splits = splits;
    return values;
  }
}
