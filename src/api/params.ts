/** Finds misspelt and forgotten params, by watching which ones the job's function reads. */
import { show } from '../base/errors.js';
import { Draft } from './builder/draft.js';
import { FlowBuilder } from './builder/flow.js';

type Build = (flow: never, params: never) => unknown;

/** Warns of unused params. A callback may read one later, so params that the function's text names are exempt. */
export function unusedParamsOf(build: Build, params: unknown): string[] {
  const given = typeof params === 'object' && params?.constructor === Object ? Object.keys(params) : [];
  const unnamed = given.filter((name) => !String(build).includes(name));
  if (unnamed.length === 0) return [];
  const read = paramsReadBy(build, params as object);
  return unnamed
    .filter((name) => !read.has(name) && (read.size > 0 || build.length === 1))
    .map((name) => `The job's function does not use the param ${show(name)}. Check its spelling, or leave it out.`);
}

/** Returns the params that the job's function reads and was not given. They may be optional. */
export function unsetParamsOf(build: Build, params: object): string[] {
  return [...paramsReadBy(build, params)].filter((name) => !(name in params));
}

/** Builds the job once more, so that the real one never holds a proxy. */
function paramsReadBy(build: Build, params: object): Set<string> {
  const read = new Set<string>();
  const watched = new Proxy(params, {
    get(target, name) {
      if (typeof name === 'string' && name !== 'toJSON') read.add(name);
      return Reflect.get(target, name);
    },
  });
  try {
    build(new FlowBuilder(new Draft()) as never, watched as never);
    return read;
  } catch {
    // The real build reports a failure, unless it is only the proxy's, as with `structuredClone`.
    return new Set(Object.keys(params));
  }
}
