/** Zigzag varints, as Avro and Kafka's records have them. */

/** Reads from `at` up to `end`, and throws a `RangeError` there. */
export class VarintReader {
  constructor(
    readonly bytes: Buffer,
    public at: number,
    public end: number,
  ) {}

  /** A value beyond ±(2^53 − 1) is rounded, but never to a safe integer. */
  int(): number {
    const { bytes } = this;
    let { at } = this;
    let byte = bytes[at++]!;
    const isNegative = (byte & 1) === 1;
    let magnitude = (byte & 127) >> 1;
    for (let weight = 64; byte >= 128; weight *= 128) {
      if (weight > 2 ** 62) throw new RangeError('an integer has more than 64 bits');
      byte = bytes[at++]!;
      magnitude += (byte & 127) * weight;
    }
    if (at > this.end) throw cutShort();
    this.at = at;
    return isNegative ? -magnitude - 1 : magnitude;
  }

  /** The integer that `int` has just read from `start`, with all its digits. */
  exactFrom(start: number): bigint {
    let zigzag = 0n;
    for (let at = this.at - 1; at >= start; at--) zigzag = (zigzag << 7n) | BigInt(this.bytes[at]! & 127);
    return (zigzag >> 1n) ^ -(zigzag & 1n);
  }

  /** Moves past that many bytes, and returns where they start. */
  skip(sizeBytes: number): number {
    const { at } = this;
    if (sizeBytes < 0 || at + sizeBytes > this.end) throw cutShort();
    this.at = at + sizeBytes;
    return at;
  }
}

function cutShort(): RangeError {
  return new RangeError('it is cut short');
}

export const MAX_VARINT_BYTES = 10;

/** Returns where it ends. The sign is split off first, since twice a safe integer may not be one. */
export function putVarint(bytes: Buffer, at: number, value: number): number {
  if (value >= 0 && value < 64) {
    bytes[at] = value << 1;
    return at + 1;
  }
  const magnitude = value < 0 ? -value - 1 : value;
  let byte = 2 * (magnitude & 63) + (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
    bytes[at++] = byte | 128;
    byte = rest & 127;
  }
  bytes[at] = byte;
  return at + 1;
}

export function putBigVarint(bytes: Buffer, at: number, value: bigint): number {
  let rest = (value << 1n) ^ (value >> 63n);
  for (; rest >= 128n; rest >>= 7n) bytes[at++] = Number(rest & 127n) | 128;
  bytes[at] = Number(rest);
  return at + 1;
}

export function varintSize(value: number): number {
  let size = 1;
  for (let limit = 64; value >= limit || value < -limit; limit *= 128) size++;
  return size;
}
