/**
 * The undo log rolls an LMDB back to an undo point, which is set at a checkpoint's barrier. Each point starts a file
 * that is named after it. Before a transaction commits, the values that it replaces go to the newest: a size, then
 * runs.
 *
 * Nothing is synced, so the log survives a crash of the process but not of the machine. Undoing a transaction that
 * never committed is harmless, and so is undoing one twice.
 */
import { appendFileSync, closeSync, fstatSync, openSync, readdirSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { bytesOf } from '../../stored/runs.js';

/** Above this size, as when checkpoints are off, logging stops until the next undo point, and a restart rebuilds. */
const MAX_BYTES = 2 ** 31;

interface UndoPoint {
  readonly place: number;
  readonly dataBytes: number;
  readonly checkpoint: string;
  sizeBytes: number;
}

export class UndoLog {
  /** The undo points, oldest first. */
  private readonly points: UndoPoint[] = [];
  private file: number | undefined = undefined;

  constructor(private readonly folder: string) {}

  /** Nothing is recorded until there is an undo point to roll back to. */
  get isRecording(): boolean {
    return this.file !== undefined;
  }

  /** Reads what an earlier run left. Returns whether that reaches back to `checkpoint`, for an LMDB of this size. */
  reopen(checkpoint: string, dataBytes: number): boolean {
    for (const name of readdirSync(this.folder)) {
      const [, place, size, id] = /^(\d+)-(\d+)-(.+)\.undo$/.exec(name) ?? [];
      if (id !== undefined)
        this.points.push({ place: Number(place), dataBytes: Number(size), checkpoint: id, sizeBytes: 0 });
    }
    this.points.sort((a, b) => a.place - b.place);
    // An LMDB never shrinks, and one that has been cut short reads as empty, or crashes the process.
    return this.points.every((point) => point.dataBytes <= dataBytes) && this.forgetBefore(checkpoint);
  }

  /** Passes each record to `apply`, newest first, and resumes at the undo point that `reopen` found. */
  rollBack(apply: (runs: Int32Array) => void): void {
    for (let point = this.points.at(-1); point !== undefined; point = this.points.at(-1)) {
      undo(this.pathOf(point), apply);
      if (this.points.length === 1) break;
      rmSync(this.pathOf(this.points.pop()!));
    }
    this.file = openSync(this.pathOf(this.points[0]!), 'w');
  }

  addUndoPoint(checkpoint: string, dataBytes: number): void {
    const point = { place: (this.points.at(-1)?.place ?? 0) + 1, dataBytes, checkpoint, sizeBytes: 0 };
    this.close();
    this.file = openSync(this.pathOf(point), 'w');
    this.points.push(point);
  }

  append(runs: Int32Array): void {
    appendFileSync(this.file!, bytesOf(Int32Array.of(runs.length)));
    appendFileSync(this.file!, bytesOf(runs));
    this.points.at(-1)!.sizeBytes += runs.byteLength;
    if (this.points.reduce((sum, point) => sum + point.sizeBytes, 0) <= MAX_BYTES) return;
    this.close();
    this.forget(this.points.length);
  }

  /** Drops the undo points before that of `checkpoint`, which no restart needs. Returns whether that point exists. */
  forgetBefore(checkpoint: string): boolean {
    const at = this.points.findIndex((point) => point.checkpoint === checkpoint);
    this.forget(at);
    return at >= 0;
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }

  /** Removes the oldest undo points first, so that a crash leaves no gap among the rest. */
  private forget(count: number): void {
    for (const point of this.points.splice(0, count)) rmSync(this.pathOf(point));
  }

  private pathOf({ place, dataBytes, checkpoint }: UndoPoint): string {
    return join(this.folder, `${place}-${dataBytes}-${checkpoint}.undo`);
  }
}

/** A last record that is cut short belongs to a transaction that never committed. */
function undo(path: string, apply: (runs: Int32Array) => void): void {
  const file = openSync(path, 'r');
  const read = (offset: number, words: number): Int32Array => {
    const target = new Int32Array(words);
    readSync(file, target, 0, target.byteLength, offset);
    return target;
  };
  try {
    const { size } = fstatSync(file);
    const records: [offset: number, words: number][] = [];
    for (let offset = 4; offset <= size; ) {
      const words = read(offset - 4, 1)[0]! >>> 0;
      if (offset + words * 4 <= size) records.push([offset, words]);
      offset += words * 4 + 4;
    }
    for (const [offset, words] of records.reverse()) apply(read(offset, words));
  } finally {
    closeSync(file);
  }
}
