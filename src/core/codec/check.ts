import { show } from '../errors.js';
import { isDense, kindOf, symbolKeyOf } from './kind.js';
import { MAX_DEPTH, Refusal, stepTo, tooDeep, unsupported } from './refusal.js';

const BYTE_ORDER_MARK = 0xfeff;

/**
 * Walks the whole of a value that lies inside `depth` objects. Throws a MillraceError if no encoding would bring it
 * back equal; otherwise tells whether msgpackr would.
 */
export function checkValue(value: unknown, depth: number): boolean {
  try {
    return check(value, depth);
  } catch (error) {
    throw error instanceof Refusal ? error.toError() : error;
  }
}

function check(value: unknown, depth: number): boolean {
  if (typeof value === 'number') return !Object.is(value, -0);
  if (typeof value === 'string') return isPackableText(value);
  if (typeof value === 'object') return value === null || checkObject(value, depth + 1);
  if (typeof value === 'function' || typeof value === 'symbol') throw unsupported(value);
  return true;
}

/** UTF-8 has no lone surrogates, and the TextDecoder that msgpackr may use drops a leading byte order mark. */
function isPackableText(text: string): boolean {
  return text === '' || (text.charCodeAt(0) !== BYTE_ORDER_MARK && text.isWellFormed());
}

/** msgpackr renames `__proto__`, and keeps its own notes under `__keys__` among the names that it has seen. */
function isPackableName(name: string): boolean {
  return name !== '__proto__' && name !== '__keys__' && isPackableText(name);
}

function checkObject(value: object, depth: number): boolean {
  if (depth > MAX_DEPTH) throw tooDeep();
  switch (kindOf(value)) {
    case 'object':
      return checkFields(value, depth);
    case 'array':
      if (isDense(value as unknown[])) return checkMembers(value, value as unknown[], depth, elementStep);
      checkFields(value, depth);
      return false;
    case 'map':
      refuseProperties(value);
      return checkEntries(value as Map<unknown, unknown>, depth);
    case 'set':
      refuseProperties(value);
      return checkMembers(value, [...(value as Set<unknown>)], depth, memberStep);
    case 'date':
      refuseProperties(value);
      return !Number.isNaN((value as Date).getTime());
    case 'regexp':
      refuseProperties(value);
      if ((value as RegExp).lastIndex !== 0) throw new Refusal('a RegExp in mid-search', 'set its lastIndex to 0');
      return isPackableText((value as RegExp).source);
    case 'bytes':
      return true;
    case undefined:
      throw unsupported(value);
  }
}

function checkFields(object: object, depth: number): boolean {
  const symbol = symbolKeyOf(object);
  if (symbol !== undefined) throw new Refusal(`a property named by ${show(symbol)}`, 'name it with a string');
  let packable = true;
  for (const name in object) {
    try {
      if (!check((object as Record<string, unknown>)[name], depth) || !isPackableName(name)) packable = false;
    } catch (error) {
      throw within(error, object, stepTo(name));
    }
  }
  return packable;
}

const elementStep = (index: number): string => `[${index}]`;
const memberStep = (index: number): string => `.keys()[${index}]`;

function checkMembers(holder: object, members: unknown[], depth: number, step: (index: number) => string): boolean {
  let packable = true;
  for (let index = 0; index < members.length; index++) {
    try {
      if (!check(members[index], depth)) packable = false;
    } catch (error) {
      throw within(error, holder, step(index));
    }
  }
  return packable;
}

function checkEntries(map: Map<unknown, unknown>, depth: number): boolean {
  let packable = checkMembers(map, [...map.keys()], depth, memberStep);
  for (const [key, value] of map) {
    try {
      if (!check(value, depth)) packable = false;
    } catch (error) {
      throw within(error, map, `.get(${show(key)})`);
    }
  }
  return packable;
}

function refuseProperties(builtIn: object): void {
  for (const name in builtIn) {
    const type: string = Object.getPrototypeOf(builtIn).constructor.name;
    throw new Refusal(`a ${type} with the extra property ${show(name)}`, `keep the property beside the ${type}`);
  }
}

function within(error: unknown, holder: object, step: string): unknown {
  return error instanceof Refusal ? error.within(holder, step) : error;
}
