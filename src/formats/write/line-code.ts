/**
 * Generates code that adds one line to the `ByteBuffer` named `out`. It makes room once, for all the parts that are
 * short, and keeps its place in the variable `at`. Any other part goes through `out`, and room is then made again.
 */
import { SHORT_CHARACTERS } from './byte-buffer.js';
import { NUMERAL_BYTES } from './numerals.js';

/** Stands in the code for the room, until the last part is known. */
const ROOM = 'roomBytes';

export class LineCode {
  private roomBytes = 0;

  /** Puts a constant text, four bytes at a time. */
  fixed(text: string): string {
    const bytes = Buffer.from(text);
    const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
    this.roomBytes += padded.length;
    const stores = Array.from(
      { length: padded.length / 4 },
      (_, i) => `view.setInt32(at + ${4 * i}, ${padded.readInt32LE(4 * i)}, true);`,
    );
    return `${stores.join(' ')} at += ${bytes.length};`;
  }

  truth(value: string): string {
    return `if (${value}) { ${this.fixed('true')} } else { ${this.fixed('false')} }`;
  }

  /** `put` names a function of `numerals.ts`. */
  numeral(put: string, value: string): string {
    this.roomBytes += NUMERAL_BYTES;
    return `at = ${put}(view, at, ${value});`;
  }

  /**
   * Puts a short string whose characters all pass `isAllowed`, which is code that tests `code` and passes only ASCII.
   * For any other string it puts nothing, and runs `otherwise`.
   */
  text(value: string, isAllowed: string, otherwise: string, mark: '' | '"' = ''): string {
    this.roomBytes += SHORT_CHARACTERS + 2 * mark.length;
    const marks = mark && 'view.setUint8(at, 0x22); view.setUint8(at + 1 + length, 0x22);';
    return `{
      const { length } = ${value};
      let i = 0;
      for (; i < length && length <= ${SHORT_CHARACTERS}; i++) {
        const code = ${value}.charCodeAt(i);
        if (!(${isAllowed})) break;
        view.setUint8(at + ${mark.length} + i, code);
      }
      if (i === length) { ${marks} at += length + ${2 * mark.length}; } else { ${otherwise} }
    }`;
  }

  /** Runs statements that add to `out`. */
  throughBuffer(statements: string): string {
    return `out.length = at; ${statements} at = out.reserve(${ROOM}); view = out.view;`;
  }

  /** `parts` is all the code that the other methods have given, in order. */
  whole(parts: string): string {
    return `const ${ROOM} = ${this.roomBytes}; let at = out.reserve(${ROOM}); let { view } = out;
      ${parts}
      out.length = at;`;
  }
}
