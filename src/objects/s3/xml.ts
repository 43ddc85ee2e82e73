/** The documents that S3 answers with: an error, a page of a listing, and the start and the end of an upload. */
import { createRequire } from 'node:module';
import type { XmlElement } from '@rgrove/parse-xml';
import type { StoredObject } from '../store.js';

export interface S3Fault {
  /** Such as `NoSuchKey`. Both are empty if the reply is not an S3 error. */
  readonly code: string;
  readonly message: string;
}

export interface TaggedObject extends StoredObject {
  /** Its ETag, which changes with its content. */
  readonly tag: string;
}

export interface ListingPage {
  /** Their paths are whole keys. */
  readonly objects: readonly TaggedObject[];
  /** Undefined on the last page. */
  readonly nextToken: string | undefined;
}

let library: typeof import('@rgrove/parse-xml') | undefined;

export function faultOf(body: Uint8Array): S3Fault {
  const root = rootOf(body, 'Error');
  return { code: textOf(root, 'Code'), message: textOf(root, 'Message') };
}

export function uploadIdOf(body: Uint8Array): string | undefined {
  return textOf(rootOf(body, 'InitiateMultipartUploadResult'), 'UploadId') || undefined;
}

export function isCompletion(body: Uint8Array): boolean {
  return rootOf(body, 'CompleteMultipartUploadResult') !== undefined;
}

/** Undefined unless it is a listing with nothing amiss, since one that lacks a file can do harm. */
export function pageOf(body: Uint8Array): ListingPage | undefined {
  const root = rootOf(body, 'ListBucketResult');
  if (root === undefined) return undefined;
  // Some services ignore the request to encode keys.
  const isEncoded = textOf(root, 'EncodingType') === 'url';
  const objects = childrenOf(root, 'Contents').map((entry) => ({
    path: isEncoded ? decoded(textOf(entry, 'Key')) : textOf(entry, 'Key'),
    sizeBytes: Number.parseInt(textOf(entry, 'Size'), 10),
    modifiedMs: Date.parse(textOf(entry, 'LastModified')),
    tag: textOf(entry, 'ETag'),
  }));
  const token = textOf(root, 'NextContinuationToken');
  const flag = textOf(root, 'IsTruncated').trim().toLowerCase();
  const nextToken = flag === 'true' || (flag !== 'false' && token !== '') ? token : undefined;
  const isWhole = objects.every(({ path, sizeBytes, modifiedMs }) => path !== '' && sizeBytes >= 0 && modifiedMs >= 0);
  return isWhole && nextToken !== '' ? { objects, nextToken } : undefined;
}

/** S3 encodes keys as a form does, with `+` for a space. Empty if the key is malformed. */
function decoded(key: string): string {
  try {
    return decodeURIComponent(key.replaceAll('+', ' '));
  } catch {
    return '';
  }
}

function rootOf(body: Uint8Array, name: string): XmlElement | undefined {
  // A table in a folder loads this module too, and needs no parser.
  library ??= createRequire(import.meta.url)('@rgrove/parse-xml');
  try {
    // A service that is slow to answer sends white space meanwhile, even before the XML declaration.
    const { root } = library!.parseXml(new TextDecoder().decode(body).trimStart());
    return root?.name === name ? root : undefined;
  } catch {
    return undefined;
  }
}

function childrenOf(parent: XmlElement | undefined, name: string): XmlElement[] {
  return (
    parent?.children.filter((node): node is XmlElement => node instanceof library!.XmlElement && node.name === name) ??
    []
  );
}

function textOf(parent: XmlElement | undefined, name: string): string {
  return childrenOf(parent, name)[0]?.text ?? '';
}
