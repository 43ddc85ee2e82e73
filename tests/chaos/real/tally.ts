/** Counts what has happened, and picks the fault that is furthest behind. */
import { type Fault, type Kind, PHASES, type Phase } from './faults.js';
import { pick, type Random } from './life.js';
import type { Note } from './logs.js';

/** Kills and power cuts have the most phases to cover. */
const SHARES: Record<Kind, number> = {
  kill: 5,
  'power-cut': 5,
  'worker-death': 1,
  'full-disk': 1,
  'failing-storage': 1,
  'slow-storage': 1,
};
/** A phase that is missed this often and never hit is one that the campaign no longer knows how to find. */
const MAX_MISSES = 8;

interface Cell extends Fault {
  hits: number;
  misses: number;
}

export class Tally {
  trials = 0;
  readonly restores = { all: 0, withInFlight: 0, withRoot: 0 };
  readonly losses = { entries: 0, files: 0, databases: 0 };
  private readonly cells: Cell[];
  private lastHit: Fault | undefined;

  constructor(private readonly kinds: readonly Kind[]) {
    this.cells = kinds.flatMap((kind) => PHASES[kind].map((phase) => ({ kind, phase, hits: 0, misses: 0 })));
  }

  hits(kind?: Kind): number {
    return this.cells.reduce((sum, cell) => sum + (cell.kind === (kind ?? cell.kind) ? cell.hits : 0), 0);
  }

  next(canHappen: (phase: Phase) => boolean, random: Random): Fault {
    // That kill leaves a manifest that is visible but not durable, which only a power cut soon after can show.
    const isManifestUnsynced = this.lastHit?.kind === 'kill' && this.lastHit.phase === 'published';
    if (isManifestUnsynced && this.kinds.includes('power-cut'))
      return { kind: 'power-cut', phase: 'no-checkpoint-yet' };
    const kind = least(this.kinds, (kind) => this.hits(kind) / SHARES[kind], random);
    const open = this.cells.filter((cell) => cell.kind === kind && canHappen(cell.phase));
    return { kind, phase: least(open, ({ hits, misses }) => hits + misses / 2, random).phase };
  }

  count({ kind, phase }: Fault, isHit: boolean): void {
    const cell = this.cells.find((cell) => cell.kind === kind && cell.phase === phase)!;
    this.lastHit = isHit ? cell : undefined;
    cell[isHit ? 'hits' : 'misses']++;
    if (cell.hits === 0 && cell.misses >= MAX_MISSES) throw new Error(`A ${kind} at ${phase} never happens.`);
  }

  /** A restore begins by reading a manifest, and counts as having the files that it went on to read. */
  countRestores(notes: readonly Note[]): void {
    const story = notes.map((note) => (note.is === 'read' ? note.point : note.is)).join(' ');
    for (const restore of story.split(/(?:read-manifest ?)+/).slice(1)) {
      this.restores.all++;
      if (restore.includes('read-in-flight')) this.restores.withInFlight++;
      if (restore.includes('read-root')) this.restores.withRoot++;
    }
  }

  absentKinds(): Kind[] {
    return this.kinds.filter((kind) => this.hits(kind) === 0);
  }

  toString(): string {
    const { kinds, cells, restores, losses } = this;
    const line = (name: string, cellOf: (kind: Kind) => unknown): string =>
      name.padEnd(18) + kinds.map((kind) => String(cellOf(kind)).padStart(kind.length + 2)).join('');
    const hitsAt = (phase: Phase, kind: Kind) => cells.find((cell) => cell.kind === kind && cell.phase === phase)?.hits;
    const misses = cells.reduce((sum, cell) => sum + cell.misses, 0);
    return [
      line('', (kind) => kind),
      ...PHASES.kill.map((phase) => line(phase, (kind) => hitsAt(phase, kind) ?? '')),
      line('all', (kind) => this.hits(kind)),
      '',
      `${this.hits()} faults in ${this.trials} jobs. ${misses} more missed their moment or left no work, and do not count.`,
      `${restores.all} restores: ${restores.withInFlight} read in-flight files, and ${restores.withRoot} read a store's root.`,
      `Power cuts took back ${losses.entries} folder entries, cut ${losses.files} files and garbled ${losses.databases} LMDBs.`,
    ].join('\n');
  }
}

function least<T>(items: readonly T[], scoreOf: (item: T) => number, random: Random): T {
  const lowest = Math.min(...items.map(scoreOf));
  return pick(
    random,
    items.filter((item) => scoreOf(item) === lowest),
  );
}
