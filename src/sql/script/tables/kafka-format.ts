/** How the columns of a row become a message's key or its value. */
import { isUtf8 } from 'node:buffer';
import { MillraceError } from '../../../base/errors.js';
import type { Zone } from '../../../formats/cells/zone.js';
import { jsonText } from '../../../formats/json/lines.js';
import { BadJson, checkJsonSize, parseJson } from '../../../formats/json/text.js';
import type { Column, Row } from '../../types.js';
import { JSON_OPTIONS, jsonRowReader, jsonRowWriter, jsonStyleOf, NUMERALS } from '../formats/json.js';
import type { Options } from '../options.js';

export interface MessageFormat {
  /** Decodes those of its columns that are `used`. It gives undefined for a message that is to be ignored. */
  decoder(used: readonly Column[], zone: Zone): (bytes: Buffer) => Row | undefined;
  encode(row: Row): string | Uint8Array | null;
}

export function formatOptionsOf(prefix: string): string[] {
  return ['format', ...JSON_OPTIONS].map((key) => prefix + key);
}

/** `prefix` is `'key.'`, `'value.'` or none. */
export function messageFormatOf(options: Options, prefix: string, columns: readonly Column[]): MessageFormat {
  options.required(`${prefix}format`);
  if (options.choice(`${prefix}format`, ['json', 'raw']) === 'raw') {
    const [{ name, type }] = columns as [Column];
    if (columns.length !== 1 || (type.kind !== 'STRING' && type.kind !== 'BYTES')) {
      options.refuse(`${prefix}format`, "is 'raw', which needs just one column, of STRING or BYTES.");
    }
    return {
      decoder: () => (bytes) => ({ [name]: type.kind === 'STRING' ? textOf(bytes) : new Uint8Array(bytes) }),
      encode: (row) => row[name] as string | null,
    };
  }
  const style = jsonStyleOf(options, prefix);
  const jsonOf = jsonRowWriter(columns, style.separator);
  return {
    decoder(used, zone) {
      const own = columns.filter(({ name }) => used.some((column) => column.name === name));
      const rowOf = jsonRowReader(own, { ...style, zone });
      return (bytes) => {
        try {
          const text = textOf(bytes);
          checkJsonSize(text);
          return rowOf(parseJson(text, NUMERALS));
        } catch (error) {
          if (style.ignoresErrors) return undefined;
          throw error instanceof BadJson ? new MillraceError(error.message) : error;
        }
      };
    },
    encode: (row) => jsonText(jsonOf(row)),
  };
}

function textOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw new MillraceError("The message is not UTF-8. Read it as BYTES, in the format 'raw'.");
}
