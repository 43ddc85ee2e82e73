import { crc32 } from 'node:zlib';
import type { FilePlace } from '../file-cutter.js';
import type { Ends } from './file-position.js';

export const FOLLOW_VERSION = 2;

/** How far one file has been read, with enough about those bytes to know them again in a copy. */
export interface Reading extends FilePlace, Ends {
  /** Empty if the file is gone, or no longer holds what was read. */
  readonly id: string;
  /** Only in a gzip file: covers the first KiB that was read of its content. */
  readonly unzippedHeadCrc?: number;
  /** Covers the unzipped content that was read (see `checksum.ts`). Absent if the reading began without one. */
  readonly crc?: number;
  /** What was last seen of the file: the bytes after `offset`, and when it was written to. */
  readonly unreadBytes: number;
  readonly modifiedMs: number;
}

/**
 * A file that a split has besides the one it is reading. One that was `read` is read on if it grows. An `unwanted`
 * one was there before the job. A `copy` repeats another of the split's files, and counts as one until it changes.
 */
export interface PastFile extends Reading {
  readonly role: 'read' | 'unwanted' | 'copy';
}

/** Where a split stands among the files that have borne its path. */
export interface FollowPosition {
  readonly version: typeof FOLLOW_VERSION;
  /** Its id is empty between two files. */
  readonly file: Reading;
  /** The first KiB of the content read last, a character a byte. A checksum could not recognise a shorter copy. */
  readonly head: string;
  /** Where the path led, through any links, when that file bore it. It is relative to the path's folder. */
  readonly target: string;
  /** When the job first followed its pattern. Rotations from before then are read only if they match. */
  readonly startedMs: number;
  /** Oldest first. */
  readonly past: readonly PastFile[];
}

export interface FollowPositionVersion1 extends FilePlace {
  readonly version: 1;
  readonly id: string;
  /** The first KiB before `offset` as the file stores it, a character a byte. */
  readonly head: string;
  readonly tailCrc: number;
  readonly unreadBytes: number;
  readonly modifiedMs: number;
  /** The ids of files that are finished or not wanted. */
  readonly past: readonly string[];
}

export type StoredFollowPosition = FollowPosition | FollowPositionVersion1;

export function readingOf(position: StoredFollowPosition): Reading {
  if (position.version !== 1) return position.file;
  const { version: _version, past: _past, head, ...reading } = position;
  return { ...reading, headCrc: crc32(Buffer.from(head, 'latin1')) };
}

export function startOf(id: string, modifiedMs: number): Reading {
  return { id, offset: 0, line: 1, headCrc: 0, tailCrc: 0, crc: 0, unreadBytes: 0, modifiedMs };
}

/** Two files may well start with the same header and banner line. More than that in common tells of a copy. */
export function isDistinctive({ line }: Reading): boolean {
  return line > 3;
}

/** A split is named by its path and the first file seen there, with a count if that file has come back. */
export function newSplitName(path: string, id: string, used: Set<string>): string {
  let name = `${path}#${id}`;
  for (let count = 1; used.has(name); count++) name = `${path}#${id}-${count}`;
  used.add(name);
  return name;
}

/** Undefined for a split that was read without `follow`. */
export function parseSplitName(name: string): { path: string; firstId: string } | undefined {
  const [, path, firstId] = /^(.*)#([\da-z]+-[\da-z]+)(?:-\d+)?$/s.exec(name) ?? [];
  return path === undefined || firstId === undefined ? undefined : { path, firstId };
}
