/**
 * Paimon commits by testing for a snapshot's file and then renaming onto it, and so can replace a snapshot that Millrace
 * has created in between. Millrace cannot prevent that, but it can notice.
 */
import { MillraceError } from '../../../base/errors.js';
import type { Snapshot, Snapshots } from '../format/snapshots.js';

export const TAKE_TURNS = 'Let no other engine commit to the table while Millrace does, not even to compact it.';

export class OwnCommits {
  /** The last snapshot of each author, of which an open table has at most a sink and its upkeep. */
  private readonly lasts = new Map<string, Snapshot>();

  constructor(
    private readonly snapshots: Snapshots,
    private readonly location: string,
  ) {}

  note(snapshot: Snapshot): void {
    this.lasts.set(snapshot.commitUser, snapshot);
  }

  /** Throws if another snapshot has taken the place of one of them. One that has expired passes. */
  async check(): Promise<void> {
    for (const { id, deltaManifestList } of this.lasts.values()) {
      const found = await this.snapshots.find(id);
      if (found === undefined || found.deltaManifestList === deltaManifestList) continue;
      throw new MillraceError(
        `Snapshot ${id} of the table ${this.location}, which Millrace committed, has been replaced by one of the ` +
          `writer '${found.commitUser}', so a commit is lost. ${TAKE_TURNS} Then start again.`,
      );
    }
  }
}
