/** Arrays, maps and rows. */
import { property } from '../../base/generate.js';
import type { Expr } from '../expressions/expr.js';
import { arrayOf } from '../expressions/tools.js';
import { BOOLEAN, INT, isComposite, isInteger, type SqlType, STRING } from '../types.js';
import type { Call, Definition, Definitions } from './call.js';
import { commonType } from './casting/coercion.js';
import { identifierOf, orderOf } from './comparisons.js';

type Values = readonly unknown[];
type Entries = ReadonlyMap<unknown, unknown>;
type MapType = Extract<SqlType, { kind: 'MAP' }>;

function elementOf(call: Call, array: Expr | undefined): SqlType {
  return array?.type.kind === 'ARRAY'
    ? array.type.element
    : array?.type.kind === 'NULL'
      ? array.type
      : call.mismatch('an array');
}

function mapTypeOf(call: Call, map: Expr | undefined): MapType {
  return map?.type.kind === 'MAP' ? map.type : call.mismatch('a map');
}

function item(call: Call): Expr {
  const [whole, index] = call.count(2) as [Expr, Expr];
  const { type } = whole;
  if (type.kind === 'MAP') {
    if (!isComposite(type.key))
      return call.strictInline(
        [whole, call.as(index, type.key)],
        type.value,
        ([map, key]) => `${map}.get(${key}) ?? null`,
      );
    const identify = identifierOf(type.key);
    return call.strict(
      [whole, call.as(index, type.key)],
      type.value,
      (map: Entries, key: unknown) => [...map].find(([own]) => identify(own) === identify(key))?.[1] ?? null,
    );
  }
  if (type.kind !== 'ARRAY' || !isInteger(index.type)) call.mismatch('an array and a whole number, or a map and a key');
  if (index.kind === 'constant' && index.value !== null && Number(index.value) < 1)
    call.fail('The elements of an array count from 1.');
  return call.strictInline(call.args, type.element, ([array, at]) => `${array}[Number(${at}) - 1] ?? null`);
}

/** A function of an array and a value, which may be NULL. `isSame` tests an element against the value. */
function withElement(
  resultOf: (array: SqlType) => SqlType,
  fn: (values: Values, value: unknown, isSame: (own: unknown) => boolean) => unknown,
): Definition {
  return (call) => {
    const [array, value] = call.count(2) as [Expr, Expr];
    const element = commonType([elementOf(call, array), value.type], call.site);
    const identify = identifierOf(element);
    return call.lenient(
      [call.as(array, arrayOf(element)), call.as(value, element)],
      resultOf(arrayOf(element)),
      (values: Values | null, own: unknown) => {
        const id = identify(own);
        return values && fn(values, own, (other) => identify(other) === id);
      },
    );
  };
}

/** A function of arrays of one type that gives another. */
function ofArrays(
  least: number,
  most: number,
  fn: (arrays: Values[], identify: (value: unknown) => unknown) => Values,
): Definition {
  return (call) => {
    const { values, type } = call.unified(call.count(least, most));
    const identify = identifierOf(elementOf(call, values[0]));
    return call.strict(values, type, (...arrays: Values[]) => fn(arrays, identify));
  };
}

const distinct = (arrays: Values[], identify: (value: unknown) => unknown): Values => [
  ...new Map(arrays.flat().map((value) => [identify(value), value])).values(),
];

/** The different elements of the first array that are, or are not, in the second. */
function sifting(isInBoth: boolean): Definition {
  return ofArrays(2, 2, ([values, others], identify) => {
    const ids = new Set(others!.map(identify));
    return distinct([values!.filter((value) => ids.has(identify(value)) === isInBoth)], identify);
  });
}

function extreme(sign: 1 | -1): Definition {
  return (call) => {
    const element = elementOf(call, call.count(1)[0]);
    const compare = orderOf(element, call);
    return call.strict(call.args, element, (values: Values) =>
      values.reduce(
        (best, value) => (best === null || (value !== null && sign * compare(value, best) > 0) ? value : best),
        null,
      ),
    );
  };
}

/** Both ends count from 1, or from the end if they are below zero, and are included. */
function slice(values: Values, from: number, to: number = values.length): Values {
  const [start, end] = [from, to].map((at) => (at < 0 ? values.length + at + 1 : Math.max(1, at))) as [number, number];
  return values.slice(Math.max(1, start) - 1, Math.max(0, end));
}

function ofMap(resultOf: (type: MapType) => SqlType, fn: (map: Entries) => Values): Definition {
  return (call) => call.strict(call.count(1), arrayOf(resultOf(mapTypeOf(call, call.args[0]))), fn);
}

/** The array that is the first argument, and then arguments of these types. */
function arrayAnd(call: Call, types: readonly SqlType[], least: number): Expr[] {
  return call.typed([arrayOf(elementOf(call, call.args[0])), ...types], least + 1);
}

export const COLLECTIONS: Definitions = {
  ARRAY: (call) => {
    const { values, type } = call.unified(call.args);
    return call.inline(values, arrayOf(type), (each) => `[${each.join(', ')}]`);
  },
  MAP: (call) => {
    if (call.args.length % 2 === 1) call.mismatch('a value after each key');
    const [key, value] = [0, 1].map((side) => call.unified(call.args.filter((_, i) => i % 2 === side)).type) as [
      SqlType,
      SqlType,
    ];
    const args = call.args.map((arg, i) => call.as(arg, i % 2 === 0 ? key : value));
    return call.inline(
      args,
      { kind: 'MAP', key, value },
      (each) => `new Map()${each.map((own, i) => (i % 2 === 0 ? `.set(${own}, ` : `${own})`)).join('')}`,
    );
  },
  ROW: (call) => {
    const fields = call.count(1, Infinity).map(({ type }, i) => ({ name: `EXPR$${i}`, type }));
    return call.inline(
      call.args,
      { kind: 'ROW', fields },
      (each) => `{ ${each.map((own, i) => `${property(fields[i]!.name)}: ${own}`).join(', ')} }`,
    );
  },
  ITEM: item,
  CARDINALITY: (call) => {
    const { kind } = call.count(1)[0]!.type;
    if (kind !== 'MAP' && kind !== 'ARRAY') call.mismatch('an array or a map');
    return call.strictInline(call.args, INT, ([own]) => `${own}.${kind === 'MAP' ? 'size' : 'length'}`);
  },
  ELEMENT: (call) =>
    call.strict(call.count(1), elementOf(call, call.args[0]), (values: Values) =>
      values.length > 1
        ? call.fail(`ELEMENT takes an array of one element, but this has ${values.length}.`)
        : (values[0] ?? null),
    ),
  ARRAY_CONTAINS: withElement(
    () => BOOLEAN,
    (values, _, isSame) => values.some(isSame),
  ),
  ARRAY_POSITION: withElement(
    () => INT,
    (values, value, isSame) => (value === null ? null : values.findIndex(isSame) + 1),
  ),
  ARRAY_REMOVE: withElement(
    (type) => type,
    (values, _, isSame) => values.filter((own) => !isSame(own)),
  ),
  ARRAY_APPEND: withElement(
    (type) => type,
    (values, value) => [...values, value],
  ),
  ARRAY_PREPEND: withElement(
    (type) => type,
    (values, value) => [value, ...values],
  ),
  ARRAY_CONCAT: ofArrays(1, Infinity, (arrays) => arrays.flat()),
  ARRAY_DISTINCT: ofArrays(1, 1, distinct),
  ARRAY_UNION: ofArrays(2, 2, distinct),
  ARRAY_EXCEPT: sifting(false),
  ARRAY_INTERSECT: sifting(true),
  ARRAY_REVERSE: ofArrays(1, 1, ([values]) => values!.toReversed()),
  ARRAY_MAX: extreme(1),
  ARRAY_MIN: extreme(-1),
  ARRAY_SLICE: (call) => call.strict(arrayAnd(call, [INT, INT], 1), call.args[0]!.type, slice),
  ARRAY_SORT: (call) => {
    const compare = orderOf(elementOf(call, call.args[0]), call);
    return call.strict(
      arrayAnd(call, [BOOLEAN, BOOLEAN], 0),
      call.args[0]!.type,
      (values: Values, isAscending: boolean = true, areNullsFirst: boolean = isAscending) =>
        values.toSorted((a, b) =>
          (a === null || b === null ? areNullsFirst : isAscending) ? compare(a, b) : compare(b, a),
        ),
    );
  },
  ARRAY_JOIN: (call) =>
    call.strict(
      call.typed([arrayOf(STRING), STRING, STRING], 2),
      STRING,
      (values: Values, separator: string, filler?: string) =>
        values.flatMap((value) => value ?? filler ?? []).join(separator),
    ),
  MAP_KEYS: ofMap(
    ({ key }) => key,
    (map) => [...map.keys()],
  ),
  MAP_VALUES: ofMap(
    ({ value }) => value,
    (map) => [...map.values()],
  ),
  MAP_ENTRIES: ofMap(
    ({ key, value }) => ({
      kind: 'ROW',
      fields: [
        { name: 'key', type: key },
        { name: 'value', type: value },
      ],
    }),
    (map) => Array.from(map, ([key, value]) => ({ key, value })),
  ),
  MAP_FROM_ARRAYS: (call) => {
    const [key, value] = call.count(2).map((array) => elementOf(call, array)) as [SqlType, SqlType];
    return call.strict(call.args, { kind: 'MAP', key, value }, (keys: Values, values: Values) =>
      keys.length === values.length
        ? new Map(keys.map((own, i) => [own, values[i]]))
        : call.fail(`MAP_FROM_ARRAYS is given ${keys.length} keys and ${values.length} values.`),
    );
  },
  MAP_UNION: (call) => {
    const { values } = call.unified(call.count(1, Infinity));
    return call.strict(
      values,
      mapTypeOf(call, values[0]),
      (...maps: Entries[]) => new Map(maps.flatMap((map) => [...map])),
    );
  },
};
