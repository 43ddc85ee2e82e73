/** Keeps a request waiting for the job's end, since the process may have exited by the time of the next poll. */
import { get, type Snapshot } from './api.js';

const WAIT_MS = 10_000;

export class EndWatch {
  /** A browser has few connections to a server, so its tabs take turns to wait, and tell each other. */
  private readonly tabs = new BroadcastChannel(location.pathname);
  private isWatching = false;

  constructor(
    private readonly isRunning: () => boolean,
    private readonly onEnd: (snapshot: Snapshot) => void,
  ) {
    this.tabs.onmessage = ({ data }) => onEnd(data as Snapshot);
  }

  /** Watches until the job ends or a request fails. It does nothing if it is watching already. */
  async watch(): Promise<void> {
    if (this.isWatching) return;
    this.isWatching = true;
    try {
      // Locks exist only on pages that come from this machine or over TLS.
      while (this.isRunning()) await (navigator.locks?.request(location.pathname, () => this.ask()) ?? this.ask());
    } catch {
      // The next poll says what is wrong, or watches again.
    }
    this.isWatching = false;
  }

  private async ask(): Promise<void> {
    if (!this.isRunning()) return;
    const snapshot = await get<Snapshot>(`status?wait=${WAIT_MS}`, AbortSignal.timeout(WAIT_MS * 2));
    if (snapshot.status.state === 'running') return;
    this.tabs.postMessage(snapshot);
    this.onEnd(snapshot);
  }
}
