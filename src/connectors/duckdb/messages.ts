/** What passes between a worker and its DuckDB process. Each request gets one answer before the next is sent. */

export type Request =
  | { readonly kind: 'open'; readonly path: string; readonly access: 'read' | 'write' | 'create' }
  | { readonly kind: 'query'; readonly sql: string; readonly parameters: readonly string[] }
  | { readonly kind: 'close' };

export type Answer =
  | { readonly rows: unknown[] }
  /** `isForUser` marks the message of a `MillraceError`. */
  | { readonly error: string; readonly isForUser: boolean };
