/**
 * Mistakes that only a function's text shows before the job runs, and that a check of each record could not tell
 * from what is meant. Whatever is in doubt passes.
 */
import { checkFunction } from '../base/check.js';
import { MillraceError, show } from '../base/errors.js';

/** An arrow, a function or a method, with simple parameters and something in braces. A generator is none of them. */
const BLOCK_BODY = /^(?:(?:[\w$]+|\([^()]*\))\s*=>|[\w$ ]+\([^()]*\))\s*\{\s*[^\s}]/;
const MAY_RETURN = /\b(?:return|throw|native code)\b/;

/** The second of at most two parameters, if it is a name, or a pattern without a rest. */
const PARAMS = /^(?:function[\w$ ]*)?\(\s*[\w$]+\s*(?:\)|,\s*(?:([\w$]+)|\{((?:(?!\.\.\.)[^{}[\]])*)\})\s*[,)])/;

/** For a callback whose result is what counts. `(order) => { order.cents > 0 }` would drop every record in silence. */
export function checkReturning<F>(name: string, value: unknown): F {
  const text = String(checkFunction(name, value));
  if (!BLOCK_BODY.test(text) || MAY_RETURN.test(text)) return value as F;
  throw new MillraceError(
    `${name} returns nothing. Add \`return\`, or leave out the braces. An object goes in brackets: (x) => ({ ... }).`,
  );
}

/** Whether a callback may take `emit` though its `length` says not: in a list, or as a parameter with a default. */
export function mayHideEmit(callback: unknown): boolean {
  return /\.\.\.[\w$]+\s*\)|\b(?:arguments|emit)\b/.test(String(callback));
}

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
