import { Batch } from './batch.js';
import type { Receiver, Sender } from './channel.js';

/** One end of a two-way conversation between actors, a message at a time. Its users bound what they have posted. */
export class Line<Out, In> {
  constructor(
    private readonly sender: Sender,
    private readonly receiver: Receiver,
  ) {}

  get full(): boolean {
    return this.sender.full;
  }

  post(message: Out): void {
    this.sender.send(Batch.acquire([message], 1));
  }

  pump(): boolean {
    return this.sender.pump();
  }

  take(): In | undefined {
    const batch = this.receiver.receive();
    if (batch === undefined) return undefined;
    const message = batch.records[0] as In;
    batch.release();
    return message;
  }
}
