/**
 * Keeps a leader that has been replaced from changing the storage. A checkpoint goes through these steps:
 *
 * 1. Its number is reserved in the storage.
 * 2. Flink gives its verdict, which a leader that is cut off never gets.
 * 3. The manifest is written, with a check of the claim before and after. Only then is output committed.
 *
 * A successor claims before it lists. So it finds any manifest that has passed step 3. A number that is only reserved
 * has committed nothing, and the successor skips it, so that a late write of its manifest is never the latest.
 */
import { MillraceError } from '../../base/errors.js';
import type { Claim, ClusterNotes } from '../stored/notes.js';
import type { Verdicts } from './verdicts.js';

interface FenceParts {
  readonly notes: ClusterNotes;
  readonly verdicts: Pick<Verdicts, 'obtain'>;
  readonly job: string;
  /** Must end the process, so its promise never settles. */
  lost(error: MillraceError): Promise<never>;
}

export class Fence {
  /** The reservations that can go once a later manifest has been written. */
  private readonly reservations = new Set<string>();

  private constructor(
    private readonly parts: FenceParts,
    readonly number: number,
  ) {}

  /** The verdict falls between reading the claims and adding one, so a former leader can never outbid a later one. */
  static async take(parts: FenceParts): Promise<Fence> {
    const { notes, verdicts } = parts;
    for (;;) {
      const { number, claim } = await latestOwnClaim(parts);
      await verdicts.obtain();
      if (!(await notes.claim(number + 1, claim))) continue;
      const fence = new Fence(parts, number + 1);
      await fence.check();
      for (const older of await notes.numbers('claims')) if (older <= number) await notes.remove('claims', older);
      return fence;
    }
  }

  /** Never resolves if a later claim has been made. */
  async check(): Promise<void> {
    const [latest] = await this.parts.notes.numbers('claims');
    if (latest !== this.number) await this.parts.lost(takenOver(this.parts.notes));
  }

  /**
   * Comes before a start touches the storage or a sink, and never resolves for a leader that is cut off or replaced.
   * Returns the highest checkpoint that may yet be written.
   */
  async settle(): Promise<number> {
    await this.parts.verdicts.obtain();
    const names = await this.parts.notes.list('reserved');
    await this.check();
    for (const name of names) this.reservations.add(name);
    return Math.max(0, ...names.map((name) => Number.parseInt(name, 10)));
  }

  /** Steps 1 and 2. */
  async approve(checkpoint: number): Promise<void> {
    this.reservations.add(await this.parts.notes.reserve(checkpoint, this.number));
    await this.parts.verdicts.obtain();
  }

  /** Called once a manifest has been written that is no older than any reserved one. A failure leaves them for the next. */
  async removeReservations(): Promise<void> {
    for (const name of this.reservations) {
      await this.parts.notes.remove('reserved', name).then(
        () => this.reservations.delete(name),
        () => {},
      );
    }
  }
}

/** `submit` makes a job's first claim. */
async function latestOwnClaim({ notes, job, lost }: FenceParts): Promise<{ number: number; claim: Claim }> {
  const latest = await notes.latestClaim();
  if (latest === undefined) throw notShared(notes.store.location);
  return latest.claim.job === job ? latest : lost(takenOver(notes));
}

function takenOver({ store }: ClusterNotes): MillraceError {
  return new MillraceError(
    `Another job has been submitted with the storage ${store.location}, and has taken over. Give each job its own.`,
  );
}

export function notShared(location: string): MillraceError {
  return new MillraceError(
    `A TaskManager does not see the files in ${location}. Give the job a checkpoint storage that all machines ` +
      'share: a folder that each has mounted at the same path, or s3://bucket/prefix.',
  );
}
