/** Tells the phase of a checkpoint or of recovery from a call to the file system. */
import type { Point } from '../faults.js';
import type { Operation } from './wrap-fs.js';

export type Side = 'before' | 'after';

const PENDING = /\.pending$/;
const ROOT = /\.root$/;
const MANIFEST = /\.manifest(\.unfinished)?$/;
const SEGMENT = /\.segment(\.unfinished)?$/;
const IN_FLIGHT = /\.inflight(\.unfinished)?$/;

const CALLS: Record<Point, readonly [Side, Operation, RegExp]> = {
  'sink-write': ['before', 'write', PENDING],
  root: ['before', 'write', ROOT],
  prepare: ['before', 'sync', PENDING],
  prepared: ['after', 'sync', PENDING],
  segment: ['before', 'write', SEGMENT],
  'in-flight': ['before', 'write', IN_FLIGHT],
  manifest: ['before', 'write', MANIFEST],
  published: ['after', 'rename', MANIFEST],
  'before-commit': ['before', 'rename', PENDING],
  'mid-commit': ['after', 'rename', PENDING],
  'clean-up': ['after', 'remove', /\.manifest$/],
  'read-manifest': ['before', 'read', MANIFEST],
  'read-segment': ['before', 'read', SEGMENT],
  'read-in-flight': ['before', 'read', IN_FLIGHT],
  'read-root': ['before', 'read', ROOT],
  recommit: ['after', 'rename', PENDING],
  abandon: ['after', 'remove', PENDING],
};

export function isAt(point: string, side: Side, operation: Operation, path: string): point is Point {
  const call = CALLS[point as Point] as (typeof CALLS)[Point] | undefined;
  return call?.[0] === side && call[1] === operation && call[2].test(path);
}
