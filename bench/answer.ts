/** How many results there are, and the sum of their digests, which their order does not change. */
export class Answer {
  results = 0;
  checksum = 0;

  add(digest: number): void {
    this.results++;
    this.checksum = (this.checksum + digest) >>> 0;
  }
}
