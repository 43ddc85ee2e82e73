import { unlessAborted } from '../../base/async/abort.js';
import type { Source } from '../../contracts/connector.js';
import { type EpochRead, type HostContext, PUSHED_SPLIT, recordsIn } from '../../contracts/internal/host.js';

/** Reads what the host has pushed, from its log. */
export const HOST_INPUT: Source<unknown, number> = {
  splits: () => [PUSHED_SPLIT],
  async *read(split, from, context): AsyncGenerator<EpochRead> {
    const { host, step, signal } = context as HostContext;
    // Any other split is one that a source with this id had.
    if (split !== PUSHED_SPLIT) return;
    for (let position = from, epoch = -1; ; ) {
      const chunk = await unlessAborted(host!.readInput(step, position, epoch), signal);
      ({ position, epoch } = chunk);
      const records = recordsIn(chunk.parts);
      const first = position - records.length + 1;
      yield { records, position, epoch, pending: chunk.pending, locate: (index) => `${step}, record ${first + index}` };
    }
  },
};
