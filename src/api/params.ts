/**
 * Hints about misspelt and forgotten params. Callbacks read params on the workers, if at all, so only the names in the
 * job's function can tell. They refuse nothing, and whatever is in doubt passes.
 */
import { show } from '../base/errors.js';

/** The second of at most two parameters, if it is a name, or a pattern without a rest. */
const PARAMS = /^(?:function[\w$ ]*)?\(\s*[\w$]+\s*(?:\)|,\s*(?:([\w$]+)|\{((?:(?!\.\.\.)[^{}[\]])*)\})\s*[,)])/;

/** Warns of the params that the job's function never names, unless it hands them all to other code. */
export function unusedParamsOf(build: unknown, params: unknown): string[] {
  const text = String(build);
  const signature = PARAMS.exec(text);
  if (signature === null || Object.prototype.toString.call(params) !== '[object Object]') return [];
  const body = text.slice(signature[0].length);
  if (fieldsReadOf(signature[1], body).includes(undefined)) return [];
  const words = new Set(text.match(/[\w$]+/g));
  return Object.keys(params as object)
    .filter((name) => !(/^[\w$]+$/.test(name) ? words.has(name) : text.includes(name)))
    .map((name) => `The job's function does not use the param ${show(name)}. Check its spelling, or leave it out.`);
}

/** The params that the job's function names without a default, and was not given. They may be optional. */
export function unsetParamsOf(build: unknown, params: object): string[] {
  const text = String(build);
  const [signature = '', name, pattern = ''] = PARAMS.exec(text) ?? [];
  const takenApart = pattern.split(',').map((part) => /^\s*([\w$]+)[^=]*$/.exec(part)?.[1]);
  const named = new Set([...takenApart, ...fieldsReadOf(name, text.slice(signature.length))]);
  return [...named].filter((param): param is string => param !== undefined && !(param in params));
}

/** For each mention of the variable, the field that it reads, if it does. */
function fieldsReadOf(variable: string | undefined, body: string): (string | undefined)[] {
  const mentions = [...body.matchAll(/([\w$]+)(?=\??\.([\w$]+)|)/g)];
  return mentions.filter(([word]) => word === variable).map(([, , field]) => field);
}
