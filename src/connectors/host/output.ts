import type { Sink } from '../../contracts/connector.js';
import { type HeldWriter, type HostContext, PartCutter, type PreparedFile } from '../../contracts/internal/host.js';

/** The host decodes a batch in one go, and each acknowledgement waits for the disk. */
const BATCH_RECORDS = 2048;

/** Commits batches to the log that the host reads. */
export const HOST_OUTPUT: Sink<unknown, readonly PreparedFile[]> = {
  guarantee: 'exactly-once',
  open(context): HeldWriter<unknown, readonly PreparedFile[]> {
    const { host, step, worker } = context as HostContext;
    const batches = new PartCutter(BATCH_RECORDS);
    let isFull = false;
    const send = async (): Promise<void> => {
      for (const batch of batches.take()) isFull = await host!.writeOutput(step, worker, batch);
    };
    return {
      write: (records) => (batches.add(records) ? send() : undefined),
      async prepare() {
        batches.cut();
        await send();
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
