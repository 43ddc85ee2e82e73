import { Gunzip, ZIPPED_PIECE_BYTES } from './gunzip.js';

/** A file on disk at one moment. */
export interface FileBytes {
  readonly path: string;
  readonly sizeBytes: number;
  /** Whether nothing more is to come, so that its end ends a record. */
  readonly isFinal: boolean;
  /** It may give fewer bytes if the file has become shorter. */
  read(start: number, end: number): Buffer;
}

/** A gzip file's content, read by offset. What has been released cannot be read again. */
export class GzipContent {
  /** How much of the file has been unzipped, and what that gave. */
  zippedBytes = 0;
  unzippedBytes = 0;
  /** Where the content that can still be read starts. */
  heldFrom = 0;
  private readonly held: Buffer[] = [];
  private gunzip: Gunzip | undefined;

  /** Gives fewer bytes if no more have been unzipped. */
  read(start: number, end: number): Buffer {
    const bytes = Buffer.allocUnsafeSlow(Math.max(0, Math.min(end, this.unzippedBytes) - start));
    let at = this.heldFrom - start;
    for (const piece of this.held) {
      if (at >= bytes.length) break;
      if (at + piece.length > 0) piece.copy(bytes, Math.max(0, at), Math.max(0, -at));
      at += piece.length;
    }
    return bytes;
  }

  /** Stops short if the content ends first. */
  unzipTo(file: FileBytes, offset: number): void {
    this.gunzip ??= new Gunzip(file.path);
    while (this.unzippedBytes < offset && this.zippedBytes < file.sizeBytes) {
      const piece = file.read(this.zippedBytes, Math.min(this.zippedBytes + ZIPPED_PIECE_BYTES, file.sizeBytes));
      if (piece.length === 0) return;
      this.hold(this.gunzip.push(piece));
      this.zippedBytes += piece.length;
    }
    if (file.isFinal && this.zippedBytes === file.sizeBytes) this.hold(this.gunzip.end());
  }

  release(offset: number): void {
    let count = 0;
    while (count < this.held.length && this.heldFrom + this.held[count]!.length <= offset) {
      this.heldFrom += this.held[count++]!.length;
    }
    this.held.splice(0, count);
  }

  private hold(pieces: readonly Buffer[]): void {
    for (const piece of pieces) {
      this.held.push(piece);
      this.unzippedBytes += piece.length;
    }
  }
}
