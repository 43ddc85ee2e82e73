/** An object store under a prefix of an S3 bucket. `writeIfAbsent` relies on `If-None-Match: *` on a PUT. */
import { buffer } from 'node:stream/consumers';
import { MillraceError } from '../../base/errors.js';
import { checkPath, checkRange, isPlainPath, prefixOf } from '../paths.js';
import {
  type ByteRange,
  bufferedWriter,
  type FileReader,
  type FileWriter,
  type ObjectStore,
  type StoredObject,
} from '../store.js';
import { type ClientOptions, S3Client, type S3Request } from './client.js';
import { type HttpReply, isSuccess } from './http.js';
import { completeUpload, PART_BYTES, type StagedUpload, stageUpload, uploadInParts } from './parts.js';
import { placeOf, type S3Options, settingsOf } from './settings.js';
import { faultOf, type ListingPage, pageOf, type TaggedObject } from './xml.js';

export interface S3StoreOptions extends ClientOptions {
  readonly s3?: S3Options | undefined;
}

const MAX_CHECKED_STORES = 1024;
/** The endpoints and locations where this thread has seen a second `writeIfAbsent` fail. */
const checkedStores = new Set<string>();

export class S3Store implements ObjectStore {
  readonly location: string;
  private readonly prefix: string;
  private readonly client: S3Client;

  constructor(location: string, { s3 = {}, ...options }: S3StoreOptions) {
    const place = placeOf(location);
    this.location = place.location;
    this.prefix = place.prefix;
    this.client = new S3Client(settingsOf(s3, place), options);
  }

  async list(): Promise<string[]> {
    const names: string[] = [];
    for await (const { path } of this.walk('')) if (!path.includes('/')) names.push(path);
    return names;
  }

  /** The file waits in memory. `upload` suits a large one. */
  async create(name: string): Promise<FileWriter> {
    return bufferedWriter((bytes) => this.write(name, bytes));
  }

  async open(path: string): Promise<FileReader | undefined> {
    const sizeBytes = await this.size(path);
    const read = async (target: Uint8Array, offset: number): Promise<void> => {
      const bytes = await this.read(path, { offset, sizeBytes: target.length });
      if (bytes?.length !== target.length) throw new MillraceError(`${this.location}/${path} is missing or cut short.`);
      target.set(bytes);
    };
    return sizeBytes === undefined ? undefined : { sizeBytes, read, close: async () => {} };
  }

  /** With `tag`, a file that has another ETag counts as missing. */
  async read(path: string, range?: ByteRange, tag?: string): Promise<Uint8Array | undefined> {
    const request = this.requestFor('read', 'GET', path);
    checkRange(range, path);
    // HTTP has no empty range.
    const last = range && Math.min(range.offset + Math.max(range.sizeBytes, 1) - 1, Number.MAX_SAFE_INTEGER);
    const reply = await this.client.send({
      ...request,
      headers: { ...(range && { range: `bytes=${range.offset}-${last}` }), ...(tag && { 'if-match': tag }) },
      isWhole: async (each) => {
        if (range !== undefined && each.status === 206) return coversRange(each, range.offset, last!);
        // A folder that is served as an empty file has no size.
        return each.isFramed || each.body.length === ((await this.size(path)) ?? 0);
      },
    });
    const { status, body } = reply;
    if (range === undefined) {
      // SeaweedFS serves a folder as an empty file, except when asked for a range.
      if (status === 200) return body.length > 0 || (await this.has(path)) ? body : undefined;
    } else {
      if (status === 206) return body.length > range.sizeBytes ? body.slice(0, range.sizeBytes) : body;
      if (status === 200) return body.slice(range.offset, range.offset + range.sizeBytes);
      if (status === 416) return new Uint8Array(0);
    }
    if (isNoSuchKey(reply) || (tag && status === 412)) return undefined;
    throw this.client.refusal(request.action, reply);
  }

  /** Not by HEAD, whose reply has no body to tell a missing file from a missing bucket. */
  async has(path: string): Promise<boolean> {
    return (await this.read(path, { offset: 0, sizeBytes: 0 })) !== undefined;
  }

  async write(path: string, bytes: Uint8Array): Promise<void> {
    await this.put(path, bytes, false);
  }

  /** As `write`, with one part of the file in memory at a time. */
  async upload(path: string, chunks: AsyncIterable<Uint8Array>, sizeBytes: number): Promise<void> {
    if (sizeBytes <= PART_BYTES) return this.write(path, await buffer(chunks));
    const isStored = async (): Promise<boolean> => (await this.size(path)) === sizeBytes;
    return uploadInParts(this.client, { ...this.requestFor('write', 'PUT', path), chunks, sizeBytes }, isStored);
  }

  /** Uploads a file that is not empty. It appears only once `complete` is called, by any process. */
  stage(path: string, chunks: AsyncIterable<Uint8Array>, sizeBytes: number): Promise<StagedUpload> {
    return stageUpload(this.client, { ...this.requestFor('write', 'PUT', path), chunks, sizeBytes });
  }

  /** Returns false if the upload has been completed or aborted before. */
  complete(path: string, staged: StagedUpload): Promise<boolean> {
    return completeUpload(this.client, this.requestFor('write', 'POST', path), staged);
  }

  /** Undefined if there is no such file. */
  async size(path: string): Promise<number | undefined> {
    const { action, key } = this.requestFor('find', 'GET', path);
    let page = await this.page(action, key!, undefined);
    while (page.objects.length === 0 && page.nextToken) page = await this.page(action, key!, page.nextToken);
    return page.objects.find((object) => object.path === key)?.sizeBytes;
  }

  writeIfAbsent(path: string, bytes: Uint8Array): Promise<boolean> {
    return this.put(path, bytes, true);
  }

  async checkWriteIfAbsent(scratch: string): Promise<void> {
    const { endpoint } = this.client;
    const name = `${endpoint} ${this.location}`;
    if (checkedStores.has(name)) return;
    try {
      await this.writeIfAbsent(scratch, Buffer.from('first'));
      if (await this.writeIfAbsent(scratch, Buffer.from('second'))) {
        throw new MillraceError(
          `Cannot commit to ${this.location}: the service at ${endpoint} ignores If-None-Match, so one commit could ` +
            'overwrite another. Use a service or a version of it that supports conditional writes, or a folder.',
        );
      }
    } finally {
      // Keys that may not remove files can still write, and a failure here must not hide the outcome.
      await this.remove(scratch).catch(() => {});
    }
    if (checkedStores.size === MAX_CHECKED_STORES) checkedStores.clear();
    checkedStores.add(name);
  }

  async remove(path: string): Promise<void> {
    const request = this.requestFor('remove', 'DELETE', path);
    const reply = await this.client.send(request);
    if (!isSuccess(reply) && !isNoSuchKey(reply)) throw this.client.refusal(request.action, reply);
  }

  async *walk(folder: string): AsyncIterable<StoredObject> {
    for await (const { tag: _, ...object } of this.startingWith(prefixOf(folder, this.location))) yield object;
  }

  async *startingWith(start: string): AsyncIterable<TaggedObject> {
    const prefix = this.prefix + start;
    const action = `list ${this.location}/${start.replace(/\/$/, '')}`;
    let token: string | undefined;
    do {
      const { objects, nextToken } = await this.page(action, prefix, token);
      for (const object of objects) {
        const path = object.path.slice(this.prefix.length);
        // Other tools leave keys that name no file, such as the `name/` that stands for a folder.
        if (isPlainPath(path)) yield { ...object, path };
      }
      token = nextToken;
    } while (token !== undefined);
  }

  private async page(action: string, prefix: string, token: string | undefined): Promise<ListingPage> {
    const query = { 'list-type': '2', 'encoding-type': 'url', prefix, ...(token && { 'continuation-token': token }) };
    const isWhole = ({ isFramed, body }: HttpReply): boolean => isFramed || pageOf(body) !== undefined;
    const reply = await this.client.send({ action, method: 'GET', query, isWhole });
    if (!isSuccess(reply)) throw this.client.refusal(action, reply);
    const page = pageOf(reply.body);
    const isStuck = token !== undefined && page?.nextToken === token;
    if (page === undefined || isStuck || page.objects.some(({ path }) => !path.startsWith(prefix))) {
      throw this.client.malformed(action);
    }
    return page;
  }

  /** Returns false if `ifAbsent` is set and the name is taken. */
  private async put(path: string, body: Uint8Array, ifAbsent: boolean): Promise<boolean> {
    const request = this.requestFor('write', 'PUT', path);
    const { action, key } = request;
    const headers: S3Request['headers'] = ifAbsent ? { 'if-none-match': '*' } : {};
    const reply = await this.client.send({ ...request, body, headers, beginsObject: true });
    if (isSuccess(reply) || (ifAbsent && reply.status === 412)) return isSuccess(reply);
    // SeaweedFS denies a write to a missing bucket as if the keys were at fault. A read tells the two apart.
    if (faultOf(reply.body).code === 'AccessDenied') {
      const read = await this.client.send({ action, method: 'GET', key, headers: { range: 'bytes=0-0' } });
      if (faultOf(read.body).code === 'NoSuchBucket') throw this.client.refusal(action, read);
    }
    throw this.client.refusal(action, reply);
  }

  private requestFor(verb: string, method: S3Request['method'], path: string): S3Request {
    checkPath(path, this.location);
    return { action: `${verb} ${this.location}/${path}`, method, key: this.prefix + path, isWhole: confirmsChange };
  }
}

/** S3 confirms a write or a removal with no body. Without an ETag, a body is some proxy's own page. */
function confirmsChange({ etag, body }: HttpReply): boolean {
  return body.length === 0 || (etag !== undefined && faultOf(body).code === '');
}

/** Whether a partial reply has the bytes from `first` to `last`, or to the end of the file. */
function coversRange({ contentRange = '', body }: HttpReply, first: number, last: number): boolean {
  const [, from = first, total = Infinity] = /^bytes (\d+)-\d+\/(\d+)?/.exec(contentRange) ?? [];
  return Number(from) === first && first + body.length >= Math.min(last + 1, Number(total));
}

/** Any other 404 is a missing bucket, or comes from something that is not S3. */
function isNoSuchKey({ status, body }: HttpReply): boolean {
  return status === 404 && faultOf(body).code === 'NoSuchKey';
}
