/** Decides, for one host log, what a start goes on with and what that would lose. */
import { basename } from 'node:path';
import type { LogExtent } from '../../contracts/internal/host.js';
import type { LogKind } from '../stored/log-folders.js';
import { firstUnshared, hasTerm } from '../stored/terms.js';
import { holesIn, type Survey } from './survey.js';

export interface LogDecision {
  /** What to go on with, once the user has accepted any loss. */
  readonly log: Survey;
  readonly loss?: Loss | undefined;
  /** The host may have seen ids up to this one or, by a run of which nothing is known, beyond. */
  readonly seenEnd?: number | undefined;
  readonly warning?: string | undefined;
}

export interface Loss {
  /** Whole sentences. */
  readonly problem: string;
  /** The way on that loses nothing, as a command without its full stop. */
  readonly remedy: string;
}

const RESTORE = 'Put back what is missing';
const ELSEWHERE = 'Start from the savepoint with another `dir` (and another `storage`, if the job has one)';
const MAX_NAMED = 3;

/** An input's log must hold all that was pushed after the checkpoint's `position`. */
export function resumedInput(log: Survey, position: number = log.start): LogDecision {
  // What is missing before the position harms nothing, but the log can then not be read from further back.
  const needless = holesIn(log, log.start).filter(({ start }) => start < position);
  const start = Math.min(needless.at(-1)?.end ?? log.start, position);
  const holes = holesIn(log, position);
  if (position >= log.start || holes.length === 0) return { log: { ...log, start }, loss: lossIn(log, 'input', holes) };
  const problem = `The checkpoint needs ${named('input', holes)}, which later checkpoints have trimmed from the log in ${log.path}.`;
  return { log: { ...log, start }, loss: { problem, remedy: 'Start from a later checkpoint' } };
}

/** An output's log must hold every batch that was not acknowledged. */
export function resumedOutput(log: Survey): LogDecision {
  const loss = lossIn(log, 'output', holesIn(log, log.start));
  const isGone = !log.isPresent && log.terms.length > 0;
  return { log, loss, seenEnd: loss !== undefined || isGone ? log.end : undefined };
}

/** Without a checkpoint, nothing says which of an input's records have been handled. */
export function inputWithoutCheckpoint(log: Survey): LogDecision {
  const problem =
    `The job has no checkpoint, but the log in ${log.path} has been given ${named('input', [{ start: 0, end: log.end }])}, ` +
    'and nothing says how much of that was handled.';
  const loss = { problem, remedy: 'Put back the checkpoints, or start afresh with another `dir`' };
  return { log: { ...log, start: log.end }, loss: log.end > 0 ? loss : lossIn(log, 'input', []) };
}

/** The job goes on from the table at `location`, so it has run before, with a folder that is not this one. */
export function lostBehindKeptTable(log: Survey, kind: LogKind, location: string): Loss {
  const held = kind === 'input' ? 'pushes that the table lacks' : 'batches that were never acknowledged';
  const problem = `The job would go on from the kept table ${location}, but the log of its last run is not in ${log.path}. It may have held ${held}.`;
  return { problem, remedy: 'Give it the `dir` of that run' };
}

/** The job no longer has the step. */
export function orphanLoss(log: Survey, kind: LogKind): Loss | undefined {
  if (log.start === log.end) return undefined;
  const held = kind === 'input' ? 'records' : 'batches that were never acknowledged';
  return { problem: `The job no longer has this ${kind}, whose log holds ${held}.`, remedy: 'Undo that change' };
}

/** The pushes that only the folder's log has are kept if they carry on from the savepoint's, with none missing. */
export function inputFromSavepoint(saved: Survey, own: Survey, position: number = saved.start): LogDecision {
  const first = firstUnshared(own.terms, saved.terms);
  const alone = resumedInput(saved, position);
  if (own.doubt !== undefined) return { ...alone, loss: { ...lossIn(own, 'input', [])!, remedy: ELSEWHERE } };
  if (first === undefined) return alone;

  const carriesOn = first === saved.end && firstUnshared(saved.terms, own.terms) === undefined;
  const pieces = [...new Map([...saved.pieces, ...own.pieces].map((piece) => [piece.start, piece])).values()];
  const joined = { ...own, start: saved.start, pieces, gaps: [...saved.gaps, ...own.gaps] };
  const holes = holesIn(joined, position);
  if (carriesOn && holes.length === 0) return resumedInput(joined, position);
  const problem = carriesOn
    ? `The savepoint needs ${named('input', holes)}, which neither its own log nor the one in ${own.path} still holds.`
    : `The log in ${own.path} has been given ${named('input', [{ start: first, end: own.end }])}, which the savepoint lacks and does not lead up to.`;
  return { ...alone, loss: { problem, remedy: ELSEWHERE } };
}

/**
 * The folder's batches after the savepoint are left out, since the job makes their results again. That holds if the
 * two logs have a common past, and no push is lost. Those before it stay acknowledged if they were.
 */
export function outputFromSavepoint(saved: Survey, own: Survey, arePushesKept: boolean): LogDecision {
  if (saved.terms.length === 0) return { ...resumedOutput(own), seenEnd: own.end };
  const [ownFirst, savedFirst] = [firstUnshared(own.terms, saved.terms), firstUnshared(saved.terms, own.terms)];
  const isRelated = own.terms.some(({ id }) => hasTerm(saved.terms, id));
  const start = Math.max(saved.start, isRelated ? Math.min(own.start, savedFirst ?? saved.end) : 0);
  const decision = { ...resumedOutput({ ...saved, start }), seenEnd: own.end };
  const refused = (problem: string): LogDecision => ({ ...decision, loss: { problem, remedy: ELSEWHERE } });

  if (!isRelated || !arePushesKept) {
    if (own.doubt !== undefined) return refused(lossIn(own, 'output', [])!.problem);
    if (ownFirst !== undefined && own.start < own.end) {
      return refused(
        `The log in ${own.path} has batches that were never acknowledged, and that a start from the savepoint would not make again.`,
      );
    }
  }
  if (ownFirst === undefined) return decision;
  if (savedFirst !== undefined && Math.max(start, savedFirst) < Math.min(saved.end, own.end)) {
    return refused(
      `The log in ${own.path} has given out ids as high as those of the savepoint's own batches, so a host may skip these.`,
    );
  }
  const warning = 'The results that were acknowledged after the savepoint come again, in batches with new ids.';
  return isRelated && arePushesKept && own.start > ownFirst ? { ...decision, warning } : decision;
}

function lossIn(log: Survey, kind: LogKind, holes: readonly LogExtent[]): Loss | undefined {
  const { path, doubt, pieces } = log;
  const sentences = [];
  if (holes.length > 0) {
    const what = kind === 'input' ? 'pushed and not yet in a checkpoint' : 'committed and never acknowledged';
    sentences.push(`The log in ${path} lacks ${named(kind, holes)}, ${what}.`);
    const torn = pieces.find(({ isTorn, end }) => isTorn && holes.some((hole) => end <= hole.end));
    if (torn !== undefined) sentences.push(`Its file ${basename(torn.path)} is damaged.`);
  }
  if (doubt !== undefined) {
    const more = kind === 'input' ? 'records may have been pushed' : 'batches may have been committed';
    const subject = holes.length > 0 ? 'The log' : `The log in ${path}`;
    sentences.push(`${subject} ${doubt}, and ${more} that no other file shows.`);
  }
  return sentences.length === 0 ? undefined : { problem: sentences.join(' '), remedy: RESTORE };
}

/** Records are numbered from 1, as receipts and errors count them, and batches by their ids. */
function named(kind: LogKind, extents: readonly LogExtent[]): string {
  const [one, many, base] = kind === 'input' ? ['record', 'records', 1] : ['batch', 'batches', 0];
  const ranges = extents.slice(0, MAX_NAMED).map(({ start, end }) => {
    return end - start === 1 ? `${one} ${start + base}` : `${many} ${start + base} to ${end - 1 + base}`;
  });
  return [...ranges, ...(extents.length > MAX_NAMED ? ['more'] : [])].join(' and ');
}
