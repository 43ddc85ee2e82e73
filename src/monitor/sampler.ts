import type { Counters } from '../actors/meter/counters.js';
import { within } from '../base/async/within.js';
import { SAMPLE_MS, Samples, type WorkerProbe } from './samples.js';

export interface Probed {
  probe(): Promise<WorkerProbe>;
}

export interface SamplerListener {
  probed(probe: WorkerProbe): void;
  /** A second has passed. */
  ticked(): void;
}

/** A worker that is stuck does not hold up the end of a job. */
const LAST_PROBE_MS = 200;

/** Probes the workers of the running attempt, once a second. */
export class Sampler {
  samples: Samples[];
  private workers: readonly Probed[] | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly counters: Counters,
    workers: number,
    private readonly listener: SamplerListener,
  ) {
    this.samples = Array.from({ length: workers }, (_, worker) => new Samples(counters, worker));
  }

  get isAttached(): boolean {
    return this.workers !== undefined;
  }

  attach(workers: readonly Probed[]): void {
    this.workers = workers;
    this.samples = workers.map((_, worker) => new Samples(this.counters, worker));
    this.timer = setInterval(() => {
      this.listener.ticked();
      void this.probe();
    }, SAMPLE_MS).unref();
    void this.probe();
  }

  /** Probes once more, so that the figures of a job that has ended are its last. */
  async probeLast(): Promise<void> {
    clearInterval(this.timer);
    await within(LAST_PROBE_MS, this.probe(true));
  }

  detach(): void {
    clearInterval(this.timer);
    this.workers = undefined;
  }

  private probe(isLast: boolean = false): Promise<unknown> {
    const asked = this.samples.filter(({ askedAt }) => isLast || askedAt === undefined);
    return Promise.allSettled(
      asked.map(async (samples) => {
        samples.askedAt = performance.now();
        const probe = await this.workers![samples.worker]!.probe();
        samples.add(probe);
        this.listener.probed(probe);
      }),
    );
  }
}
