import { MillraceError } from '../../base/errors.js';
import type { BlockStore } from './partition-store.js';

/** The store of a job that keeps all its state in memory. A write means that the state no longer fits. */
export const NO_STORE: BlockStore = {
  async open() {},
  get: () => undefined,
  async write() {
    throw new MillraceError(
      "The state has outgrown `memory`, and `stateStore` is 'memory'. Raise `memory`, or leave `stateStore` out to let " +
        'state spill to disk. The job can resume from its last checkpoint with either.',
    );
  },
};
