/** Every fault that the campaign knows: what goes wrong, and at which moment. */

/** Moments that show as a call to the file system. `child/points.ts` says which call. */
const CHECKPOINT_POINTS = [
  'sink-write',
  'root',
  'prepare',
  'prepared',
  'segment',
  'in-flight',
  'manifest',
  'published',
  'before-commit',
  'mid-commit',
  'clean-up',
] as const;
const RECOVERY_POINTS = [
  'read-manifest',
  'read-segment',
  'read-in-flight',
  'read-root',
  'recommit',
  'abandon',
] as const;
/** Moments that the program around the job picks. */
const TIMED_PHASES = ['random', 'start-up', 'stopping', 'stopped'] as const;

export type Point = (typeof CHECKPOINT_POINTS)[number] | (typeof RECOVERY_POINTS)[number];
export type Phase = Point | (typeof TIMED_PHASES)[number] | 'no-checkpoint-yet';

const EVERY_PHASE = ['no-checkpoint-yet', ...CHECKPOINT_POINTS, ...RECOVERY_POINTS, ...TIMED_PHASES] as const;

export const PHASES = {
  kill: EVERY_PHASE,
  'power-cut': EVERY_PHASE,
  'worker-death': ['random', 'sink-write', 'prepare', 'prepared', 'before-commit', 'mid-commit'],
  'full-disk': ['sink-write', 'root', 'segment', 'in-flight', 'manifest'],
  'failing-storage': ['segment', 'in-flight', 'manifest', 'published', 'clean-up', 'read-manifest', 'read-segment'],
  'slow-storage': ['segment', 'in-flight', 'manifest', 'published', 'clean-up'],
} as const satisfies Record<string, readonly Phase[]>;

export type Kind = keyof typeof PHASES;
export const KINDS = Object.keys(PHASES) as Kind[];

export interface Fault {
  readonly kind: Kind;
  readonly phase: Phase;
}

export function isInRecovery(phase: Phase): boolean {
  return RECOVERY_POINTS.some((point) => point === phase);
}

export function endsProcess(kind: Kind): boolean {
  return kind === 'kill' || kind === 'power-cut';
}
