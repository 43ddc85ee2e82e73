/** The objects in a bucket that a pattern such as `s3://bucket/logs/*.csv` matches. */
import { createRequire } from 'node:module';
import { MillraceError, show } from '../../../base/errors.js';
import type { ConnectorContext, SplitState, Splittable } from '../../../contracts/connector.js';
import { placeOf, type S3Options } from '../../../objects/s3/settings.js';
import type { S3Store } from '../../../objects/s3/store.js';
import type { TaggedObject } from '../../../objects/s3/xml.js';
import { checkVersion } from '../../stored-version.js';
import { changedFile, START_AGAIN } from '../resume/file-kind.js';
import { OBJECT_POSITION_VERSION, type ObjectPosition } from '../stored/object-position.js';
import { openBucket } from './open.js';

type Picomatch = (glob: string) => (path: string) => boolean;

export interface OpenObject {
  readonly store: S3Store;
  readonly object: TaggedObject;
}

/** The range must be within the object. */
export async function fetchRange(
  { store, object }: OpenObject,
  offset: number,
  sizeBytes: number,
): Promise<Uint8Array> {
  const bytes = await store.read(object.path, { offset, sizeBytes }, object.tag);
  if (bytes?.length === sizeBytes) return bytes;
  throw changedFile(`${store.location}/${object.path}`, 'was replaced or deleted while the job was reading it');
}

/** A split's name is the object's whole URL. Making a listing does no I/O, as every thread makes one. */
export class BucketListing {
  private readonly bucket: string;
  private readonly pattern: string;
  private objects = new Map<string, TaggedObject>();
  /** The signal of the attempt for which `objects` were listed. */
  private listedFor: AbortSignal | undefined;

  constructor(
    glob: string,
    private readonly s3: S3Options | undefined,
  ) {
    const [, bucket = '', pattern = ''] = /^([^/]*\/*[^/]*)\/?(.*)$/s.exec(glob)!;
    this.bucket = placeOf(bucket).location;
    this.pattern = pattern;
  }

  /** All that a source of these objects needs but `read`. */
  splitting<Position extends ObjectPosition>(): Omit<Splittable<Position, never>, 'read'> {
    return {
      isReadInOrder: true,
      reconcile: (stored, context) => this.reconcile(stored, context),
      splits: (context, known) => this.splits(context, known),
      size: (split) => this.objects.get(split)?.sizeBytes,
    };
  }

  private async reconcile<Position extends ObjectPosition>(
    stored: readonly SplitState<Position>[],
    context: ConnectorContext,
  ): Promise<readonly SplitState<Position>[]> {
    const objects = await this.list(context);
    for (const { name, position, isDone } of stored) {
      const object = objects.get(name);
      if (object === undefined && !isDone) {
        throw new MillraceError(
          `The job has not finished ${name}, and its pattern no longer matches that. Put it back. ${START_AGAIN}`,
        );
      }
      if (object === undefined || position === undefined) continue;
      checkVersion('a position in an object', position.version, OBJECT_POSITION_VERSION);
      if (position.tag !== object.tag) throw changedFile(name, 'has been replaced since the job read it', isDone);
    }
    // An object that gave no read has left no tag, so it may have been replaced by one with records.
    return stored.map((split) =>
      split.position === undefined && objects.has(split.name) ? { ...split, isDone: false } : split,
    );
  }

  private async splits(context: ConnectorContext, known: readonly string[]): Promise<string[]> {
    const names = [...(await this.list(context)).keys()].sort();
    if (names.length > 0 || known.length > 0) return names;
    const fix = "Check the spelling. For all the objects under a prefix, end it with '/*' or '/**'.";
    throw new MillraceError(`No object matches ${show(this.pattern)} in ${this.bucket}. ${fix}`);
  }

  async open(split: string, context: ConnectorContext): Promise<OpenObject> {
    const object = (await this.list(context)).get(split);
    if (object === undefined) throw changedFile(split, 'is missing');
    return { store: await openBucket(this.bucket, this.s3, context), object };
  }

  private async list(context: ConnectorContext): Promise<ReadonlyMap<string, TaggedObject>> {
    if (this.listedFor === context.signal) return this.objects;
    const { pattern } = this;
    const store = await openBucket(this.bucket, this.s3, context);
    const picomatch = createRequire(import.meta.url)('picomatch') as Picomatch;
    const matches = pattern === '' ? () => false : picomatch(pattern);
    const found: TaggedObject[] = [];
    for await (const object of store.startingWith(pattern.replace(/[*?[{(!@+\\].*/s, ''))) {
      if (object.path === pattern || matches(object.path)) found.push(object);
    }
    // As on a disk, a name that exists wins over the syntax of a pattern.
    const exact = found.find(({ path }) => path === pattern);
    this.objects = new Map((exact ? [exact] : found).map((object) => [`${this.bucket}/${object.path}`, object]));
    this.listedFor = context.signal;
    return this.objects;
  }
}
