/** State rows for people. */

import { byteSize, grouped } from '../../base/figures.js';
import { TAG } from '../../checkpoint/inspect/plain-value.js';
import type { StateRow } from '../../checkpoint/inspect/types.js';
import { scalarText, timeText } from '../../plan/state-view.js';
import { inColumns } from '../columns.js';

type Fields = Record<string, unknown>;

/** Writes each key once, above its rows, also if those come in several pages. */
export class RowText {
  private heading = '';

  of(rows: readonly StateRow[]): string {
    const keys: { heading: string; lines: string[][] }[] = [];
    for (const { key, state, part = '', value, expiresAt, isCut } of rows) {
      const heading = Object.entries(key)
        .map(([name, field]) => `${name}=${scalarText(field)}`)
        .join(' ');
      if (heading !== keys.at(-1)?.heading) keys.push({ heading, lines: [] });
      const notes = [expiresAt !== undefined && `expires ${timeText(expiresAt)}`, isCut && 'cut'].filter(Boolean);
      keys.at(-1)!.lines.push([state, part, valueText(value) + (notes.length > 0 ? `  (${notes.join(', ')})` : '')]);
    }
    const texts = keys.map(({ heading, lines }) => {
      const above = heading === this.heading ? '' : inColumns([[heading]], '');
      this.heading = heading;
      return above + inColumns(lines, heading === '' ? '' : '  ');
    });
    return texts.join('');
  }
}

function valueText(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(valueText).join(', ')}]`;
  const [first = ''] = Object.keys(value);
  return TAG.test(first) ? taggedText(first, value as Fields) : fieldsText(value as Fields);
}

function fieldsText(fields: Fields): string {
  const texts = Object.entries(fields).map(([name, field]) =>
    name === '$more'
      ? valueText({ $more: field })
      : `${/^[\w$]+$/.test(name) ? name : JSON.stringify(name)}: ${valueText(field)}`,
  );
  return texts.length === 0 ? '{}' : `{ ${texts.join(', ')} }`;
}

function taggedText(tag: string, { [tag]: content, size, sizeBytes, items }: Fields): string {
  switch (tag) {
    case '$bigint':
      return `${content}n`;
    case '$undefined':
      return 'undefined';
    case '$date':
      return `Date(${content})`;
    case '$map':
      return `Map ${valueText(content)}`;
    case '$set':
      return `Set ${valueText(content)}`;
    case '$bytes':
      return `<${byteSize(sizeBytes as number)}: ${content}>`;
    case '$array':
      return `${content} ${valueText(items)}`;
    case '$instance':
      return `<${content}${size === undefined ? '' : ` of ${grouped(size as number)}`}, ${byteSize(sizeBytes as number)}>`;
    case '$more':
      return `… ${content} more`;
    case '$tooLarge':
      return `<a value of ${byteSize(content as number)}>`;
    case '$object':
      return fieldsText(content as Fields);
    default:
      return String(content);
  }
}
