/** The state and digest of `string-keys`. */
import { hash, tag, textHash, type View } from './events.js';

export const VISITORS = 200_000;

export interface Visitor {
  readonly views: number;
  readonly errors: number;
  readonly bytes: number;
  readonly lastSeen: number;
  readonly lastUrl: string;
}

export const NEW_VISITOR: Visitor = { views: 0, errors: 0, bytes: 0, lastSeen: 0, lastUrl: '/' };

/** A tie in time goes to the greater URL, so that the order of arrival does not matter. */
export function afterView(visitor: Visitor, { url, status, bytes, ts }: View): Visitor {
  const isLast = ts > visitor.lastSeen || (ts === visitor.lastSeen && url > visitor.lastUrl);
  return {
    views: visitor.views + 1,
    errors: visitor.errors + (status === 200 ? 0 : 1),
    bytes: visitor.bytes + bytes,
    lastSeen: isLast ? ts : visitor.lastSeen,
    lastUrl: isLast ? url : visitor.lastUrl,
  };
}

function stateDigest({ errors, bytes, lastSeen, lastUrl }: Visitor): number {
  return hash(errors, bytes, lastSeen, tag(lastUrl));
}

/** In a visitor's sum every state cancels but the first and the last, which are the same in any order. */
export function visitDigest(user: string, before: Visitor, after: Visitor): number {
  return (hash(textHash(user), after.views, 0, 0) + stateDigest(after) - stateDigest(before)) | 0;
}
