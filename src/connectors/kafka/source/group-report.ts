/** Tells a consumer group how far checkpoints have got, in the background: monitoring must not slow a job down. */

import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { within } from '../../../base/async/within.js';
import { MillraceError } from '../../../base/errors.js';
import { Cluster } from '../cluster.js';
import { adviceOn, type Fault, whenNotBusy } from '../fault.js';
import { commitEntryOf } from '../offsets.js';
import type { Settings } from '../settings.js';
import type { Position } from '../stored/position.js';
import type { Split } from '../stored/splits.js';

const LAST_REPORT_MS = 1000;
const RETRY_MS = 500;

export class GroupReport {
  /** The positions to report, by topic and partition. */
  private readonly offsets = new Map<string, Map<number, Position>>();
  /** The report has its own connections, because the last one is still in flight when the job's signal aborts. */
  private readonly cluster: Cluster;
  private sending: Promise<void> | undefined;
  private hasNews = false;
  private hasSucceeded = false;
  private refusal: MillraceError | undefined;

  constructor(
    settings: Settings,
    private readonly group: string,
    signal: AbortSignal,
  ) {
    const ended = new AbortController();
    this.cluster = new Cluster(settings, ended.signal);
    signal.addEventListener('abort', () => void this.sent().then(() => ended.abort()), { once: true });
  }

  note({ topic, partition }: Split, position: Position): void {
    this.offsets.set(topic, (this.offsets.get(topic) ?? new Map()).set(partition, position));
    this.hasNews = true;
    this.sending ??= this.send();
  }

  /** A group that has never taken a report is a mistake in the options. Any other failure is outlasted. */
  check(): void {
    if (this.refusal !== undefined) throw this.refusal;
  }

  /** Waits for what was noted, but not for long. */
  async sent(): Promise<void> {
    await within(LAST_REPORT_MS, Promise.resolve(this.sending));
  }

  private async send(): Promise<void> {
    const { signal } = this.cluster;
    await nextTurn();
    while (this.hasNews && this.refusal === undefined && !signal.aborted) {
      this.hasNews = false;
      try {
        await whenNotBusy(signal, () => this.commit());
        this.hasSucceeded = true;
      } catch (error) {
        this.refusal = this.hasSucceeded ? undefined : this.refusalOf(error);
        // On a quiet topic, no later checkpoint would bring these offsets again.
        this.hasNews = true;
        await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
      }
    }
    this.sending = undefined;
  }

  private refusalOf(error: unknown): MillraceError | undefined {
    const advice = adviceOn(error);
    if (advice === undefined) return undefined;
    const refused = `${this.cluster.service.name} refused (${(error as Fault).code})`;
    return new MillraceError(`Cannot commit offsets to the group ${this.group}: ${refused}. ${advice}`);
  }

  private commit(): Promise<unknown> {
    const topics = [...this.offsets].map(([name, offsets]) => ({
      name,
      partitions: [...offsets].map(([partition, position]) => commitEntryOf(partition, { ...position, note: '' })),
    }));
    return this.cluster.askCoordinator(['group', this.group], (client, connection) =>
      client.offsetCommitV7.api.async(connection, this.group, -1, '', null, topics),
    );
  }
}
