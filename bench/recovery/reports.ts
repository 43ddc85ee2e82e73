/** What a job's workers tell the benchmark that runs it. */
import { BroadcastChannel } from 'node:worker_threads';

export type Report =
  | { readonly kind: 'processing'; readonly at: number }
  | { readonly kind: 'opened' | 'committed'; readonly position: number }
  | { readonly kind: 'probed'; readonly right: number; readonly wrong: number };

const channel = new BroadcastChannel('recovery');
channel.unref();

export function report(message: Report): void {
  channel.postMessage(message);
}

/** On the main thread of the job's process. */
export function onReport(listener: (message: Report) => void): void {
  channel.onmessage = (event) => listener((event as { data: Report }).data);
}

/** The sum of one run's reports. */
export class Progress {
  /** When the first record was processed, by the wall clock. */
  processingAt = Infinity;
  openedPosition = 0;
  committedPosition = 0;
  commits = 0;
  private right = 0;
  private wrong = 0;

  add(message: Report): void {
    if (message.kind === 'processing') {
      this.processingAt = Math.min(this.processingAt, message.at);
    } else if (message.kind === 'probed') {
      this.right += message.right;
      this.wrong += message.wrong;
    } else if (message.kind === 'opened') {
      this.openedPosition = message.position;
    } else {
      this.committedPosition = message.position;
      this.commits++;
    }
  }

  /** Throws once a probe has found the wrong state. */
  hasVerified(probes: number): boolean {
    if (this.wrong > 0) throw new Error(`The result is wrong: ${this.wrong} probes did not find the state expected.`);
    return this.right >= probes;
  }
}
