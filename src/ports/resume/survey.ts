/** Finds what a host log should hold and what it does, without changing it. */
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { unlessCode } from '../../base/disk.js';
import type { LogExtent, PreparedFile } from '../../contracts/internal/host.js';
import { DamagedLog, decodeFrames } from '../stored/frames.js';
import { LOG_FILE } from '../stored/host-log.js';
import { type LogRecord, readLedger } from '../stored/ledger.js';
import { type LogsPlace, namesIn, portOf } from '../stored/log-folders.js';
import { endedAt, hasTerm, type Term } from '../stored/terms.js';

/** The whole frames at the start of a file. */
export interface Piece extends LogExtent {
  readonly path: string;
  readonly sizeBytes: number;
  /** The file has something else after them. */
  readonly isTorn: boolean;
}

/** `start` and `end` are the furthest that any file shows. */
export interface Survey extends LogExtent {
  readonly path: string;
  /** In the order of their offsets. */
  readonly pieces: readonly Piece[];
  /** Offsets that were never used, or whose loss the user has accepted. */
  readonly gaps: readonly LogExtent[];
  /** Empty if nothing shows that the log has ever existed. */
  readonly terms: readonly Term[];
  /** Any of its files is there. */
  readonly isPresent: boolean;
  /** Set if the log may have reached past `end`, and says why that cannot be known. */
  readonly doubt: string | undefined;
}

/** What the checkpoints' side knows of a log. */
export interface CheckpointEvidence {
  /** The note beside the checkpoints has this of it. */
  readonly noted?: LogRecord | undefined;
  /** The checkpoint has this, with the batches that it has yet to commit. */
  readonly checkpointed?: LogExtent | undefined;
  /** How far the checkpoint has read an input. */
  readonly position?: number | undefined;
  /** The checkpoint has the step, so there was a log. */
  readonly isExpected?: boolean;
  /** Set if the checkpoint is the last that committed to the log: the files that it commits to an output. */
  readonly prepared?: readonly PreparedFile[] | undefined;
}

export async function surveyLog(place: LogsPlace, name: string, evidence: CheckpointEvidence): Promise<Survey> {
  const { noted, checkpointed, position, prepared } = evidence;
  const isInput = portOf(name).kind === 'input';
  const path = join(place.logs, name);
  const [found, ledger] = [await filesIn(path), await readLedger(place.ledgers, name)];
  const isOlderCopy = ledger !== undefined && noted !== undefined && !hasTerm(ledger.terms, noted.terms.at(-1)?.id);
  const record = isOlderCopy ? noted : (ledger ?? noted);
  const extents = [ledger, noted, checkpointed].flatMap((extent) => extent ?? []);
  const { isPresent, gaps } = found;

  const foundEnd = Math.max(0, ...found.starts, ...[...found.pieces, ...gaps].map(({ end }) => end));
  const pieces = [...found.pieces, ...(await uncommittedIn(path, evidence, foundEnd))];
  const starts = [...found.starts, ...extents.map(({ start }) => start)];
  const start = starts.length > 0 ? Math.max(...starts) : (position ?? 0);
  // Only checkpoints add to an output, so the last one knows its end.
  const isEndRecorded =
    Boolean(record?.isClosed || noted?.isClosed) ||
    (!isInput && prepared !== undefined && (checkpointed ?? noted) !== undefined);
  const last = found.pieces.at(-1);
  // A crash can tear an input's last frame, which was then never acknowledged. Any other damage has taken something.
  const isLastDamaged = last?.isTorn && (!isInput || last.sizeBytes === 0) && !isEndRecorded;
  const ends = [...pieces, ...extents].map(({ end }) => end);
  const end = Math.max(foundEnd, start, position ?? 0, ...ends, isLastDamaged ? Math.max(last.end, start) + 1 : 0);

  const hasExisted = isPresent || extents.length > 0 || evidence.isExpected === true;
  // A log that has no ledger was written before there were any, and its history stands in for its terms.
  const terms = endedAt(record?.terms ?? (hasExisted ? [{ id: place.run, start: 0, end }] : []), end);
  let doubt: string | undefined;
  if (isOlderCopy) doubt = 'is an older copy, from before the last run';
  else if (!isPresent && hasExisted) doubt = 'is gone';
  else if (Math.max(foundEnd, ledger?.end ?? 0, pieces.at(-1)?.end ?? 0) < end)
    doubt = 'is an older copy, or has lost its newest file';
  return { path, start, end, pieces, gaps, terms, isPresent, doubt: isEndRecorded ? undefined : doubt };
}

/** The offsets from `from` on that the log should hold and does not. */
export function holesIn({ pieces, gaps, end }: Pick<Survey, 'pieces' | 'gaps' | 'end'>, from: number): LogExtent[] {
  const holes: LogExtent[] = [];
  let reached = from;
  for (const extent of [...pieces, ...gaps, { start: end, end }].sort((a, b) => a.start - b.start)) {
    if (extent.start === extent.end && extent.end < end) continue;
    if (extent.start > reached) holes.push({ start: reached, end: extent.start });
    reached = Math.max(reached, extent.end);
  }
  return holes;
}

async function filesIn(path: string): Promise<Pick<Survey, 'pieces' | 'gaps' | 'isPresent'> & { starts: number[] }> {
  const names = await namesIn(path, LOG_FILE);
  const [pieces, gaps, starts]: [Piece[], LogExtent[], number[]] = [[], [], []];
  for (const name of names) {
    const [, first, end, kind] = LOG_FILE.exec(name)!;
    if (kind === 'start') starts.push(Number(first));
    else if (kind === 'gap') gaps.push({ start: Number(first), end: Number(end) });
    else pieces.push(await pieceOf(join(path, name), Number(first)));
  }
  return { pieces: pieces.sort((a, b) => a.start - b.start), gaps, starts, isPresent: names.length > 0 };
}

async function pieceOf(path: string, start: number): Promise<Piece> {
  const bytes = await readFile(path);
  try {
    const { frames, endBytes } = decodeFrames(path, bytes);
    const end = frames.reduce((sum, { count }) => sum + count, start);
    return { path, start, end, sizeBytes: endBytes, isTorn: endBytes < bytes.length };
  } catch (error) {
    if (error instanceof DamagedLog) return { path, start, end: start, sizeBytes: 0, isTorn: true };
    throw error;
  }
}

/** The prepared files that a crash has kept from being committed. They are to have the checkpoint's last ids. */
async function uncommittedIn(folder: string, evidence: CheckpointEvidence, foundEnd: number): Promise<Piece[]> {
  const waiting = [];
  for (const file of evidence.prepared ?? []) {
    if (await unlessCode(['ENOENT'], stat(join(folder, file.name)))) waiting.push(file);
  }
  const total = waiting.reduce((sum, { batches }) => sum + batches, 0);
  let start = evidence.checkpointed === undefined ? foundEnd : evidence.checkpointed.end - total;
  // The log has those ids, so these files were committed, and have come back with an older copy.
  if (start < foundEnd) return [];
  const pieces = [];
  for (const { name, batches } of waiting) {
    const piece = await pieceOf(join(folder, name), start);
    start += batches;
    // An empty piece stands for what a cut file lacks, so that the log is known to reach there.
    pieces.push(piece, { ...piece, start, end: start, isTorn: false });
  }
  return pieces;
}
