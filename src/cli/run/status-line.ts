import { fstatSync } from 'node:fs';

const ERASE_LINE = '\r\x1b[K';
const LINE_FEED = 10;
/** A program that reads our output, such as `jq`, may print to the same terminal. It gets this long to do so. */
const READER_MS = 1000;

type Write = (chunk: string | Uint8Array, ...args: unknown[]) => boolean;

/** A line at the foot of the terminal that makes way for everything else that the process and its workers print. */
export class StatusLine {
  private readonly write = process.stderr.write.bind(process.stderr);
  private isShown = false;
  private isMidLine = false;
  private hiddenUntil = 0;

  /** Undefined unless standard error is a terminal that can erase a line. */
  static open(): StatusLine | undefined {
    return process.stderr.isTTY && process.env.TERM !== 'dumb' ? new StatusLine() : undefined;
  }

  private constructor() {
    const noteLineEnd = (chunk: string | Uint8Array): void => {
      this.isMidLine = (typeof chunk === 'string' ? chunk.charCodeAt(chunk.length - 1) : chunk.at(-1)) !== LINE_FEED;
    };
    const output = fstatSync(process.stdout.fd);
    this.makeWayFor(process.stderr, noteLineEnd);
    if (process.stdout.isTTY) this.makeWayFor(process.stdout, noteLineEnd);
    else if (output.isFIFO() || output.isSocket()) {
      this.makeWayFor(process.stdout, () => {
        this.hiddenUntil = performance.now() + READER_MS;
      });
    }
    process.on('exit', () => this.erase());
  }

  draw(text: string): void {
    if (this.isMidLine || performance.now() < this.hiddenUntil) return;
    // A line that wrapped could not be erased. Room is left for the ^C that the terminal echoes.
    this.write(ERASE_LINE + text.slice(0, (process.stderr.columns || 80) - 3));
    this.isShown = true;
  }

  erase(): void {
    if (this.isShown) this.write(ERASE_LINE);
    this.isShown = false;
  }

  /** Streams announce no writes, and Node passes what workers print to this same method. */
  private makeWayFor(stream: NodeJS.WriteStream, note: (chunk: string | Uint8Array) => void): void {
    const write = stream.write.bind(stream) as Write;
    const writeAfterErasing: Write = (chunk, ...args) => {
      if (chunk.length > 0) {
        this.erase();
        note(chunk);
      }
      return write(chunk, ...args);
    };
    stream.write = writeAfterErasing as typeof stream.write;
  }
}
