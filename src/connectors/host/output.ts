import type { Sink } from '../../core/connector.js';
import { type HeldWriter, type HostContext, type PreparedFile, partOf } from '../../core/host.js';

/** The host decodes a batch in one go, and each acknowledgement waits for the disk. */
const BATCH_RECORDS = 2048;

/** Commits batches to the log that the host reads. */
export const HOST_OUTPUT: Sink<unknown, readonly PreparedFile[]> = {
  guarantee: 'exactly-once',
  open(context): HeldWriter<unknown, readonly PreparedFile[]> {
    const { host, step, worker } = context as HostContext;
    const waiting: unknown[] = [];
    let isFull = false;
    const send = async (): Promise<void> => {
      isFull = await host!.writeOutput(step, worker, partOf(waiting.splice(0, BATCH_RECORDS)));
    };
    return {
      write: (records) => (waiting.push(...records) < BATCH_RECORDS ? undefined : send()),
      async prepare() {
        if (waiting.length > 0) await send();
        const files = await host!.prepareOutput(step, worker);
        return files.length > 0 ? files : undefined;
      },
      room() {
        if (!isFull) return undefined;
        isFull = false;
        return host!.roomInOutput(step);
      },
    };
  },
  commit: (prepared, context) => (context as HostContext).host!.commitOutput(context.step, prepared.flat()),
  abandon: (context) => (context as HostContext).host!.abandonOutput(context.step),
};
