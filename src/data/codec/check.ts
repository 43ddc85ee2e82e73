import { show } from '../../base/errors.js';
import { isDense, kindOf, symbolKeyOf } from './kind.js';
import { MAX_DEPTH, Refusal, stepTo, tooDeep, unsupported } from './refusal.js';
import { codecOf } from './registry.js';

const BYTE_ORDER_MARK = 0xfeff;

/** What a value needs beyond msgpackr, as a union of the bits below. */
type Needs = number;
const NEEDS_NOTHING = 0;
/** The value needs V8's serializer, because msgpackr would change it. */
export const NEEDS_V8 = 1;
/** The value holds an instance of a registered class. */
export const NEEDS_CODECS = 2;

/** This is a module variable and not a parameter of the walk, so that values without instances do not pay for it. */
let isPlainOnly = false;

/**
 * Walks the whole of a value that lies inside `depth` objects, but not the inside of an instance. Throws a
 * MillraceError if no encoding would bring it back equal.
 */
export function checkValue(value: unknown, depth: number): Needs {
  try {
    return check(value, depth);
  } catch (error) {
    throw error instanceof Refusal ? error.toError() : error;
  }
}

/** Like `checkValue`, but also refuses registered instances, whose class a structured clone would drop. */
export function checkPlainValue(value: unknown): void {
  isPlainOnly = true;
  try {
    checkValue(value, 0);
  } finally {
    isPlainOnly = false;
  }
}

function check(value: unknown, depth: number): Needs {
  if (typeof value === 'number') return Object.is(value, -0) ? NEEDS_V8 : NEEDS_NOTHING;
  if (typeof value === 'string') return isPackableText(value) ? NEEDS_NOTHING : NEEDS_V8;
  if (typeof value === 'object') return value === null ? NEEDS_NOTHING : checkObject(value, depth + 1);
  if (typeof value === 'function' || typeof value === 'symbol') throw unsupported(value);
  return NEEDS_NOTHING;
}

/** UTF-8 has no lone surrogates, and the TextDecoder that msgpackr may use drops a leading byte order mark. */
function isPackableText(text: string): boolean {
  return text === '' || (text.charCodeAt(0) !== BYTE_ORDER_MARK && text.isWellFormed());
}

/** msgpackr renames `__proto__`, and keeps its own notes under `__keys__` among the names that it has seen. */
function isPackableName(name: string): boolean {
  return name !== '__proto__' && name !== '__keys__' && isPackableText(name);
}

function checkObject(value: object, depth: number): Needs {
  if (depth > MAX_DEPTH) throw tooDeep();
  switch (kindOf(value)) {
    case 'object':
      return checkFields(value, depth);
    case 'array':
      if (isDense(value as unknown[])) return checkMembers(value, value as unknown[], depth, elementStep);
      return checkFields(value, depth) | NEEDS_V8;
    case 'map':
      refuseProperties(value);
      return checkEntries(value as Map<unknown, unknown>, depth);
    case 'set':
      refuseProperties(value);
      return checkMembers(value, [...(value as Set<unknown>)], depth, memberStep);
    case 'date':
      refuseProperties(value);
      return Number.isNaN((value as Date).getTime()) ? NEEDS_V8 : NEEDS_NOTHING;
    case 'regexp':
      refuseProperties(value);
      if ((value as RegExp).lastIndex !== 0) throw new Refusal('a RegExp in mid-search', 'set its lastIndex to 0');
      return check((value as RegExp).source, depth);
    case 'bytes':
      return NEEDS_NOTHING;
    case undefined:
      if (isPlainOnly) throw unsupported(value, 'codecs do not apply here, so copy out its fields');
      if (codecOf(value) === undefined) throw unsupported(value);
      return NEEDS_CODECS;
  }
}

function checkFields(object: object, depth: number): Needs {
  const symbol = symbolKeyOf(object);
  if (symbol !== undefined) throw new Refusal(`a property named by ${show(symbol)}`, 'name it with a string');
  let needs = NEEDS_NOTHING;
  for (const name in object) {
    try {
      needs |= check((object as Record<string, unknown>)[name], depth);
      if (!isPackableName(name)) needs |= NEEDS_V8;
    } catch (error) {
      throw within(error, object, stepTo(name));
    }
  }
  return needs;
}

const elementStep = (index: number): string => `[${index}]`;
const memberStep = (index: number): string => `.keys()[${index}]`;

function checkMembers(holder: object, members: unknown[], depth: number, step: (index: number) => string): Needs {
  let needs = NEEDS_NOTHING;
  for (let index = 0; index < members.length; index++) {
    try {
      needs |= check(members[index], depth);
    } catch (error) {
      throw within(error, holder, step(index));
    }
  }
  return needs;
}

function checkEntries(map: Map<unknown, unknown>, depth: number): Needs {
  let needs = checkMembers(map, [...map.keys()], depth, memberStep);
  for (const [key, value] of map) {
    try {
      needs |= check(value, depth);
    } catch (error) {
      throw within(error, map, `.get(${show(key)})`);
    }
  }
  return needs;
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
