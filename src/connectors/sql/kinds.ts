/**
 * Values as the text that a database reads them from. What is refused here becomes a reject, long before a checkpoint
 * holds it. Equal values get equal text where that is cheap, since keys are compared by it.
 */
import { MillraceError } from '../../base/errors.js';
import { jsonText } from '../../formats/json/lines.js';

export interface Kind {
  /** Describes the values that fit, to complete the sentence "It takes ...". */
  readonly takes: string;
  /** Undefined if the value does not fit. It is never given null or undefined. */
  spell(value: unknown): string | undefined;
  /** Code that is true only if the variable `name` holds a finite number that `spell` would spell as `String` does. */
  isOwnText?(name: string): string;
}

export const BOOLEAN: Kind = {
  takes: 'true or false',
  spell: (value) => (typeof value === 'boolean' ? String(value) : undefined),
};

export const UUID: Kind = {
  takes: 'a UUID as text, with its hyphens',
  spell: (value) =>
    typeof value === 'string' && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(value)
      ? value.toLowerCase()
      : undefined,
};

export function integer(bits: number, isSigned: boolean = true): Kind {
  const least = isSigned ? -(2n ** BigInt(bits - 1)) : 0n;
  const most = least + 2n ** BigInt(bits) - 1n;
  const [low, high] = [Number(least), Number(most)];
  return {
    takes: `a whole number from ${least} to ${most}${bits > 53 ? ', beyond 2^53 as a bigint or its digits' : ''}`,
    isOwnText: (name) => `Number.isSafeInteger(${name}) && ${name} >= ${low} && ${name} <= ${high}`,
    spell(value) {
      if (typeof value === 'number') {
        return Number.isSafeInteger(value) && value >= low && value <= high ? String(value) : undefined;
      }
      const whole = typeof value === 'string' && /^-?\d{1,40}$/.test(value) ? BigInt(value) : value;
      return typeof whole === 'bigint' && whole >= least && whole <= most ? String(whole) : undefined;
    },
  };
}

export function float(bits: 32 | 64): Kind {
  return {
    takes: `a number within the range of a ${bits}-bit float`,
    ...(bits === 64 && { isOwnText: (name: string) => `Number.isFinite(${name})` }),
    spell(value) {
      if (typeof value !== 'number') return undefined;
      const rounded = bits === 32 ? Math.fround(value) : value;
      const isLost = rounded === 0 ? value !== 0 : Number.isFinite(value) && !Number.isFinite(rounded);
      return isLost ? undefined : String(rounded);
    },
  };
}

export function text({ allowsNul, length = Infinity }: { allowsNul: boolean; length?: number | undefined }): Kind {
  const limit = length === Infinity ? '' : ` of at most ${length} characters`;
  return {
    takes: `text${limit} with no ${allowsNul ? '' : 'NUL character or '}lone surrogate`,
    spell(value) {
      if (typeof value !== 'string' || !value.isWellFormed() || (!allowsNul && value.includes('\0'))) return undefined;
      return value.length <= length || [...value].length <= length ? value : undefined;
    },
  };
}

export function oneOf(labels: readonly string[]): Kind {
  const known = new Set<unknown>(labels);
  return {
    takes: `one of ${labels.slice(0, 20).join(', ')}${labels.length > 20 ? ', …' : ''}`,
    spell: (value) => (known.has(value) ? (value as string) : undefined),
  };
}

export function bytes(ofHex: (hex: string) => string): Kind {
  return {
    takes: 'a Uint8Array',
    spell: (value) =>
      value instanceof Uint8Array
        ? ofHex(Buffer.from(value.buffer, value.byteOffset, value.length).toString('hex'))
        : undefined,
  };
}

export function json({ allowsNul }: { allowsNul: boolean }): Kind {
  // A surrogate is escaped only if it is alone.
  const escapes = /\\(?:u0000|ud[89a-f]|.)/g;
  const isUnfit = (found: string): boolean => found.length > 2 && !(allowsNul && found === '\\u0000');
  return {
    takes: `plain data that JSON can hold, with no ${allowsNul ? '' : 'NUL character or '}lone surrogate`,
    spell(value) {
      try {
        const spelled = jsonText(value);
        return spelled.match(escapes)?.some(isUnfit) ? undefined : spelled;
      } catch (error) {
        if (error instanceof MillraceError) return undefined;
        throw error;
      }
    },
  };
}

export function list(item: Kind, join: (items: readonly (string | null)[]) => string): Kind {
  return {
    takes: `an array, each of whose items is null or ${item.takes}`,
    spell(value) {
      if (!Array.isArray(value)) return undefined;
      const items = Array.from(value, (each) => (each === null || each === undefined ? null : item.spell(each)));
      return items.includes(undefined) ? undefined : join(items as (string | null)[]);
    },
  };
}
