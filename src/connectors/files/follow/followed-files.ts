/**
 * The splits of a followed pattern. A split is a path through all its rotations, so its records keep their order and
 * its watermark carries on. It is named by the path and the first file seen there, so the path can have another split
 * after this one has ended.
 *
 * The listing cannot see the positions of a resumed job, and so names files that a resumed split already has. Such a
 * split finds that out when it is first read, and ends.
 */
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { MillraceError } from '../../../core/errors.js';
import type { Format } from '../blocks.js';
import { cannotRead, matchFiles, statOf } from '../list-files.js';
import { checkPosition } from '../position-version.js';
import { type DiskFile, fileAt, Moved, stampOf } from './disk-file.js';
import { Follower, type FollowRead } from './follower.js';
import { pause } from './pause.js';
import type { FollowPosition } from './position.js';
import { baseOf } from './rotated-names.js';

const FIRST_POLL_MS = 25;
const LAST_POLL_MS = 200;
/** Matching a pattern costs more than looking at all its files. */
const LISTING_MS = 500;
/** Once no file has changed for this long, both wait for so many times longer. */
const LONG_QUIET_MS = 30_000;
const QUIET_FACTOR = 4;
/** An unchanged folder is matched this seldom. Its times are coarse, and say nothing of where its links lead. */
const ROUNDS_PER_MATCH = 8;
const MAX_OPEN_FILES = 64;

export class FollowedFiles<Layout> {
  private readonly followers = new Set<Follower<Layout>>();
  /** The followers that may keep a descriptor between reads. */
  private readonly holders = new Set<Follower<Layout>>();
  private changedAt = performance.now();

  constructor(
    private readonly glob: string,
    private readonly format: Format<unknown, Layout>,
    private readonly blockBytes: number,
    private readonly signal: AbortSignal,
  ) {
    // A split that is not being pulled would never notice.
    signal.addEventListener('abort', () => {
      for (const follower of this.holders) follower.close();
    });
  }

  async *splits(): AsyncGenerator<string> {
    if (statOf(this.glob)?.isFIFO()) {
      throw new MillraceError(`${this.glob} is a pipe, which is read until it is closed. Remove the follow option.`);
    }
    let named = new Set<string>();
    let stamp: string | undefined;
    for (let round = 0; ; round++) {
      const lastStamp = stamp;
      stamp = this.glob.includes('**') ? '' : stampOf(dirname(this.glob));
      // A pattern over several folders has no stamp.
      if (stamp === '' || stamp !== lastStamp || round % ROUNDS_PER_MATCH === 0) {
        const names = this.unclaimed().map(({ path, id }) => `${path}#${id}`);
        yield* names.filter((name) => !named.has(name));
        named = new Set(names);
      }
      await this.pause(LISTING_MS);
    }
  }

  /** Not a generator, as a resumed split must claim its files before any new split looks. */
  read(split: string, from: FollowPosition | undefined): AsyncGenerator<FollowRead<Layout>> {
    checkPosition(from);
    const [, path, firstId] = /^(.*)#([\da-z]+-[\da-z]+)$/s.exec(split) ?? [];
    if (path === undefined || firstId === undefined) {
      throw new MillraceError(`This job has read ${split} without follow. Use a new folder (--dir) to follow it.`);
    }
    return this.reads(path, firstId, from && this.add(path, from));
  }

  private async *reads(
    path: string,
    firstId: string,
    resumed: Follower<Layout> | undefined,
  ): AsyncGenerator<FollowRead<Layout>> {
    let follower = resumed;
    try {
      // The engine opens all the splits that it has in one turn.
      await nextTurn();
      while (follower === undefined) {
        this.signal.throwIfAborted();
        try {
          if (this.isClaimed(path, firstId)) return;
          follower = this.add(path, { firstId });
        } catch (error) {
          if (!(error instanceof Moved)) throw error;
        }
      }
      yield* this.poll(follower);
    } catch (error) {
      // Ending quietly would end the split for good.
      this.signal.throwIfAborted();
      throw cannotRead(path, error);
    } finally {
      if (follower) this.remove(follower);
    }
  }

  private async *poll(follower: Follower<Layout>): AsyncGenerator<FollowRead<Layout>> {
    let hasSaidCaughtUp = false;
    let waitMs = FIRST_POLL_MS;
    for (;;) {
      this.signal.throwIfAborted();
      const step = follower.step();
      if (step === 'ended') return;
      if (step === 'again') continue;
      if (step !== 'caught up') {
        hasSaidCaughtUp = step.pending === 0;
        waitMs = FIRST_POLL_MS;
        this.changedAt = performance.now();
        yield step;
      } else if (!hasSaidCaughtUp) {
        hasSaidCaughtUp = true;
        yield { block: { rejects: [] }, position: follower.position, pending: 0 };
      } else {
        await this.pause(waitMs);
        waitMs = Math.min(waitMs * 2, LAST_POLL_MS);
      }
    }
  }

  private pause(timeMs: number): Promise<void> {
    return pause(performance.now() - this.changedAt < LONG_QUIET_MS ? timeMs : timeMs * QUIET_FACTOR, this.signal);
  }

  private add(path: string, from: FollowPosition | { readonly firstId: string }): Follower<Layout> {
    const follower: Follower<Layout> = new Follower(path, from, {
      format: this.format,
      blockBytes: this.blockBytes,
      matches: () => matchFiles(this.glob).flatMap((match) => fileAt(match) ?? []),
      isTaken: (file) => {
        const base = baseOf(file.path);
        return [...this.followers].some((other) => other !== follower && (other.has(file) || other.path === base));
      },
      mayStayOpen: () => {
        if (!follower.isOpen) this.holders.delete(follower);
        else if (this.holders.size < MAX_OPEN_FILES) this.holders.add(follower);
        return this.holders.has(follower);
      },
    });
    this.followers.add(follower);
    return follower;
  }

  private remove(follower: Follower<Layout>): void {
    follower.close();
    this.followers.delete(follower);
    this.holders.delete(follower);
  }

  /** The matching files that are no split's path, nor a rotation of one, nor a file that a split has. */
  private unclaimed(): DiskFile[] {
    const followers = [...this.followers];
    const followed = new Set(followers.map(({ path }) => path));
    const paths = new Set(matchFiles(this.glob));
    const isRotation = (base: string | undefined): boolean =>
      base !== undefined && (followed.has(base) || paths.has(base));
    return [...paths]
      .filter((path) => !followed.has(path) && !isRotation(baseOf(path)))
      .flatMap((path) => fileAt(path) ?? [])
      .filter((file) => !followers.some((follower) => follower.has(file)));
  }

  private isClaimed(path: string, id: string): boolean {
    const base = baseOf(path);
    const file = fileAt(path);
    return [...this.followers].some(
      (other) =>
        other.path === path || other.path === base || other.has({ id }) || (file?.id === id && other.needs(file)),
    );
  }
}
