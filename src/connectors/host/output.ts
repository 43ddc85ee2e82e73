import { weighValue } from '../../core/codec/weigh.js';
import type { Sink } from '../../core/connector.js';
import { type HeldWriter, type HostContext, type PreparedFile, partOf } from '../../core/host.js';

/** The host decodes a batch in one go, and each acknowledgement waits for the disk. */
const BATCH_RECORDS = 2048;
const BATCH_BYTES = 2 * 1024 * 1024;

/** Commits batches to the log that the host reads. */
export const HOST_OUTPUT: Sink<unknown, readonly PreparedFile[]> = {
  guarantee: 'exactly-once',
  open(context): HeldWriter<unknown, readonly PreparedFile[]> {
    const { host, step, worker } = context as HostContext;
    const whole: unknown[][] = [];
    let open: unknown[] = [];
    let openBytes = 0;
    let isFull = false;
    const cut = (): void => {
      whole.push(open);
      open = [];
      openBytes = 0;
    };
    const send = async (): Promise<void> => {
      for (const batch of whole.splice(0)) isFull = await host!.writeOutput(step, worker, partOf(batch));
    };
    return {
      write(records) {
        for (const record of records) {
          openBytes += weighValue(record);
          if (open.push(record) === BATCH_RECORDS || openBytes >= BATCH_BYTES) cut();
        }
        return whole.length === 0 ? undefined : send();
      },
      async prepare() {
        if (open.length > 0) cut();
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
