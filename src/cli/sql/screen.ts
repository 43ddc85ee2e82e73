/** Lines at the foot of the terminal that are drawn again and again, and make way for warnings. */
export class Screen {
  readonly #writeError = process.stderr.write;
  #height = 0;

  /** False for a terminal that cannot erase. */
  readonly isLive = process.env.TERM !== 'dumb';

  constructor() {
    if (!process.stderr.isTTY) return;
    process.stderr.write = (chunk: string | Uint8Array, ...args: never[]): boolean => {
      if (Buffer.from(chunk).includes('\n')) this.draw([]);
      return this.#writeError.call(process.stderr, chunk, ...args);
    };
  }

  get width(): number {
    return (process.stdout.columns || 80) - 1;
  }

  /** Lines that have scrolled off the top could not be erased. */
  get height(): number {
    return (process.stdout.rows || 24) - 2;
  }

  /** Replaces what was drawn before. No line may be wider than `width`. */
  draw(lines: readonly string[]): void {
    const erase = this.#height === 0 ? '' : `\r\x1b[${this.#height}A\x1b[J`;
    this.#height = lines.length;
    if (erase !== '' || lines.length > 0) process.stdout.write(erase + lines.map((line) => `${line}\n`).join(''));
  }

  /** Leaves these lines for good. */
  end(lines: readonly string[]): void {
    this.draw(lines);
    this.#height = 0;
  }
}
