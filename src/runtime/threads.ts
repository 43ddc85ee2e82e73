import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { MessagePort, ResourceLimits } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { MillraceError } from '../base/errors.js';

export interface ThreadsOptions {
  /** The module beside this one whose default export each thread runs. */
  readonly file: string;
  readonly count: number;
  readonly resourceLimits?: ResourceLimits;
  /** A thread ended before it was asked to. */
  readonly died: (error: unknown) => void;
}

/** Threads that each run one task for as long as the job lasts. */
export class Threads {
  private readonly pool: Piscina;
  private readonly exits: Promise<unknown>[];

  constructor(private readonly options: ThreadsOptions) {
    const filename = new URL(options.file, import.meta.url);
    if (!existsSync(filename)) {
      throw new MillraceError(
        `Millrace starts its threads from ${fileURLToPath(filename)}, which is missing. ` +
          'If you bundle your program, mark `millrace` as external.',
      );
    }
    this.pool = new Piscina({
      filename: filename.href,
      minThreads: options.count,
      maxThreads: options.count,
      idleTimeout: Infinity,
      // By default a thread blocks between tasks, and with it the event loop that control calls need.
      atomics: 'disabled',
      // The host's loaders and preloads are not for these threads.
      execArgv: [],
      // Its histograms need nothing from a pool that runs one task a thread.
      recordTiming: false,
      ...(options.resourceLimits && { resourceLimits: options.resourceLimits }),
    });
    this.pool.on('error', options.died);
    // Piscina replaces a thread that dies, even after `destroy`, which returns early if one throws meanwhile.
    this.pool.options.minThreads = 0;
    this.exits = this.pool.threads.map((thread) => new Promise((resolve) => thread.once('exit', resolve)));
  }

  /** Resolves once the task has returned or died. */
  run(task: unknown, ports: MessagePort[]): Promise<unknown> {
    return this.pool.run(task, { transferList: ports as never }).catch(this.options.died);
  }

  /** Ends the threads, whatever they are doing. */
  async terminate(): Promise<void> {
    await Promise.all([this.pool.destroy(), ...this.exits]);
  }
}
