import { Batch } from './batch.js';
import type { Receiver, Sender } from './channel.js';

/** One end of a two-way channel for control messages between actors. Callers must limit how many they post. */
export class ControlChannel<Out, In> {
  constructor(
    private readonly sender: Sender,
    private readonly receiver: Receiver,
  ) {}

  get full(): boolean {
    return this.sender.full;
  }

  post(message: Out): void {
    const batch = Batch.acquire();
    this.sender.add(batch, message, 1);
    this.sender.send(batch);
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
