/** A key or a value whose schema is in a registry starts with a zero byte and the schema's id, in big-endian. */

export const FRAME_BYTES = 5;

export function isFramed(bytes: Buffer, start: number, end: number): boolean {
  return bytes[start] === 0 && end - start >= FRAME_BYTES;
}

export function schemaIdAt(bytes: Buffer, start: number): number {
  return bytes.readInt32BE(start + 1);
}

export function frameOf(id: number): Buffer {
  const frame = Buffer.alloc(FRAME_BYTES);
  frame.writeInt32BE(id, 1);
  return frame;
}
