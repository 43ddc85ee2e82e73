/** Column types as the command line spells them, such as `int?`, `array<string>?` and `row<city:string,zip:int32?>`. */
import { InvalidArgumentError } from 'commander';
import { show } from '../../base/errors.js';
import type { PaimonColumnType } from '../../connectors/paimon/types.js';

type Columns = Record<string, PaimonColumnType>;

const NESTED = /^(array|map|row)<(.*)>(\?)?$/s;

export function typeText(type: PaimonColumnType): string {
  if (typeof type === 'string') return type;
  const mark = type.nullable ? '?' : '';
  if ('array' in type) return `array<${typeText(type.array)}>${mark}`;
  if ('map' in type) return `map<${type.map.map(typeText)}>${mark}`;
  return `row<${Object.entries(type.row).map(([name, member]) => `${name}:${typeText(member)}`)}>${mark}`;
}

/** Whether the plain types are known is for the table to say. */
export function parseColumns(text: string, earlier: Readonly<Columns> = {}): Columns {
  const columns = new Map(Object.entries(earlier));
  for (const part of itemsOf(text)) {
    const [, name, type] = /^\s*(\S.*?)\s*:\s*((?:array|map|row)<.*\S|[^:]*\S)\s*$/.exec(part) ?? [];
    if (name === undefined || type === undefined) {
      throw new InvalidArgumentError("Give each column a type, as in 'id:int,price:decimal(10,2),note:string?'.");
    }
    if (columns.has(name)) throw new InvalidArgumentError(`It names ${show(name)} twice.`);
    columns.set(name, parseType(type));
  }
  return Object.fromEntries(columns);
}

function parseType(text: string): PaimonColumnType {
  const [, kind, inner = '', mark] = NESTED.exec(text.trim()) ?? [];
  if (kind === undefined) return text.trim() as PaimonColumnType;
  const nullable = mark !== undefined;
  if (kind === 'row') return { row: parseColumns(inner), nullable };
  const [first, second, third] = itemsOf(inner).map(parseType);
  if (kind === 'array' && second === undefined) return { array: first!, nullable };
  if (kind === 'map' && second !== undefined && third === undefined) return { map: [first!, second], nullable };
  throw new InvalidArgumentError(`${show(text)} is no type. Spell it as in array<int> or map<string,int>.`);
}

/** Splits a list at its own commas, and not at those of decimal(10,2) or of a nested type. */
function itemsOf(text: string): string[] {
  const items = [''];
  let depth = 0;
  for (const token of text.split(/(\b(?:array|map|row)<|>|,(?!\s*\d+\s*\)))/)) {
    if (/^\w+<$/.test(token)) depth++;
    else if (token === '>' && depth > 0) depth--;
    if (token === ',' && depth === 0) items.push('');
    else items[items.length - 1] += token;
  }
  return items;
}
