/** How the host reads tables: the questions, and their way to the worker that has the answer. */
import { unlessAborted } from '../base/async/abort.js';
import { MillraceError } from '../base/errors.js';

export interface Query {
  readonly table: string;
  /** The leading fields of the key, in an object. */
  readonly prefix: unknown;
  /** Where in the order of the store the page starts. */
  readonly from: number;
  /** It is answered once the table has reached this. 0 for a table that no input feeds. */
  readonly epoch: number;
}

export interface Answer {
  /** The rows, a few hundred to a part, so that the host can decode them between its other work. */
  readonly parts: readonly Uint8Array[];
  readonly next: number;
}

interface Answerer {
  query(query: Query): Promise<Answer>;
}

interface Pending {
  readonly worker: number;
  readonly query: Query;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/** A worker keeps a query until it can answer, even if the caller has given up. */
const MAX_UNANSWERED = 100_000;

/** A query that a failure leaves unanswered is put to the next attempt. */
export class Queries {
  private workers: readonly Answerer[] | undefined;
  /** Where the inputs stood when this attempt began. */
  private leastEpoch = 0;
  private readonly pending = new Set<Pending>();
  /** Counts the queries that this attempt has been sent and has not answered. */
  private unanswered = { count: 0 };
  private refusal: Error | undefined;

  async ask(worker: number, query: Query, signal: AbortSignal | undefined): Promise<Answer> {
    signal?.throwIfAborted();
    if (this.refusal !== undefined) throw this.refusal;
    if (Math.max(this.unanswered.count, this.pending.size) >= MAX_UNANSWERED) {
      const problem = `${MAX_UNANSWERED} reads are waiting for the job. Await them, or shed load while its input is \`full\`.`;
      throw new MillraceError(problem, { step: query.table });
    }
    let pending: Pending;
    const answer = new Promise<Answer>((resolve, reject) => {
      pending = { worker, query, resolve, reject };
      this.pending.add(pending);
      this.send(pending);
    });
    return (signal === undefined ? answer : unlessAborted(answer, signal)).finally(() => this.pending.delete(pending));
  }

  /** No answer comes from before `epoch`, so that a restart does not take a table back in the host's eyes. */
  attach(workers: readonly Answerer[], epoch: number): void {
    this.workers = workers;
    this.leastEpoch = epoch;
    this.unanswered = { count: 0 };
    for (const pending of this.pending) this.send(pending);
  }

  detach(): void {
    this.workers = undefined;
  }

  refuse(refusal: Error): void {
    this.refusal = refusal;
    for (const { reject } of this.pending) reject(refusal);
  }

  private send({ worker, query, resolve, reject }: Pending): void {
    const { workers, unanswered } = this;
    if (workers === undefined) return;
    const epoch = query.epoch === 0 ? 0 : Math.max(query.epoch, this.leastEpoch);
    unanswered.count++;
    workers[worker]!.query({ ...query, epoch })
      .finally(() => unanswered.count--)
      .then(resolve, (error) => this.workers === workers && reject(error));
  }
}
