import type { Scan } from '../../formats/parquet/read/scan.js';

const BUDGET_BYTES = 64 * 2 ** 20;

/** A job takes turns among all its files. These are the scans of those read last, as many as fit the budget. */
export class OpenScans {
  private readonly scans = new Map<object, { readonly scan: Scan; readonly weightBytes: number }>();
  private weightBytes = 0;

  constructor(private readonly budgetBytes: number = BUDGET_BYTES) {}

  take(reader: object): Scan | undefined {
    const kept = this.scans.get(reader);
    this.scans.delete(reader);
    this.weightBytes -= kept?.weightBytes ?? 0;
    return kept?.scan;
  }

  /** Evicts the oldest scans to make room. The newest scan is kept whatever its size. */
  keep(reader: object, scan: Scan): void {
    const { weightBytes } = scan;
    for (const oldest of this.scans.keys()) {
      if (this.weightBytes + weightBytes <= this.budgetBytes) break;
      this.take(oldest);
    }
    this.scans.set(reader, { scan, weightBytes });
    this.weightBytes += weightBytes;
  }
}
