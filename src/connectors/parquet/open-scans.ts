const BUDGET_BYTES = 64 * 2 ** 20;

interface Weighed {
  readonly weightBytes: number;
}

/** A job takes turns among all its files. These are the scans of those read last, as many as fit the budget. */
export class OpenScans<Scan extends Weighed = Weighed> {
  private readonly scans = new Map<string, Weighed & { readonly scan: Scan }>();
  private weightBytes = 0;

  constructor(private readonly budgetBytes: number = BUDGET_BYTES) {}

  take(name: string): Scan | undefined {
    const kept = this.scans.get(name);
    this.scans.delete(name);
    this.weightBytes -= kept?.weightBytes ?? 0;
    return kept?.scan;
  }

  /** The name must have been taken. Evicts the oldest scans to make room, and keeps this one whatever its size. */
  keep(name: string, scan: Scan): void {
    const { weightBytes } = scan;
    for (const oldest of this.scans.keys()) {
      if (this.weightBytes + weightBytes <= this.budgetBytes) break;
      this.take(oldest);
    }
    this.scans.set(name, { scan, weightBytes });
    this.weightBytes += weightBytes;
  }
}
