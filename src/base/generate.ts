/** It makes each source text differ. V8 would otherwise give equal ones the same inline caches. */
let generated = 0;

/**
 * Compiles code for one record shape, key or set of aggregates. Each copy gets its own inline caches, which a shared
 * loop over field names cannot have. Field names are data: they enter the code only through `quote` and `property`.
 */
export function generate<Generated>(bindings: Record<string, unknown>, body: string): Generated {
  return new Function(...Object.keys(bindings), `'use strict';\n${body}\n// ${++generated}`)(
    ...Object.values(bindings),
  ) as Generated;
}

/** A string literal. */
export function quote(text: string): string {
  return JSON.stringify(text);
}

/** A property name in an object literal. A plain `"__proto__":` would set the prototype instead. */
export function property(name: string): string {
  return name === '__proto__' ? `[${quote(name)}]` : quote(name);
}
