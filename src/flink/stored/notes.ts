/**
 * The folder `cluster` in a checkpoint storage, through which a cluster job and its clients reach each other:
 *
 *     claims/N                   who may publish checkpoints. Only the highest counts, and none is ever replaced
 *     reports/N                  how the job stands, by the holder of that claim
 *     requests/ID, replies/ID    stops, savepoints and state queries
 *     reserved/CHECKPOINT-CLAIM  a checkpoint whose manifest the holder of that claim may yet write
 *
 * A reservation is an empty file. Every other is one value in the envelope of `checkpoint/stored/envelope.ts`.
 */
import type { StateQuery } from '../../checkpoint/inspect/types.js';
import { type Format, footer, header, readDescription } from '../../checkpoint/stored/envelope.js';
import type { Logger } from '../../monitor/journal.js';
import type { HistoryPoint, Status } from '../../monitor/types.js';
import { openStore } from '../../objects/open.js';
import { IMPATIENT } from '../../objects/s3/settings.js';
import type { FileStore, ObjectStore } from '../../objects/store.js';
import type { Outcome, SentError } from '../../runtime/threading/control.js';

const FORMAT: Format = { magic: 'MRCL', version: 1 };

export interface Claim {
  /** Flink's id of the job, and the URL that it was submitted to. */
  readonly job: string;
  readonly flink: string;
  /** The file name of the job's module. */
  readonly name: string;
  readonly startedAt: number;
}

export interface LogLine {
  readonly number: number;
  readonly level: keyof Logger;
  readonly message: string;
}

export interface Report {
  readonly job: string;
  /** When it was made, by the leader's clock. */
  readonly at: number;
  /** Undefined if the job could not be started. */
  readonly status: Status | undefined;
  readonly metrics: string;
  readonly counters: readonly number[];
  /** The latest points of the dashboard's charts. */
  readonly history: readonly HistoryPoint[];
  /** The latest lines for the user's logger. */
  readonly log: readonly LogLine[];
  /** How often Flink has restarted the job since its last checkpoint. */
  readonly restartsInRow: number;
  /** The uncaught error that is about to end a slot's process. */
  readonly crash?: SentError | undefined;
  /** True once the job has ended. It then has a `failure` unless it finished or was stopped. */
  readonly isLast: boolean;
  readonly failure?: SentError | undefined;
}

export type Question =
  | { readonly kind: 'stop'; readonly ending: 'stop' | 'drain'; readonly deadlineMs: number }
  | { readonly kind: 'savepoint'; readonly path: string }
  | { readonly kind: 'state overview' }
  | { readonly kind: 'state page'; readonly query: StateQuery };

interface Notes {
  claims: Claim;
  reports: Report;
  requests: Question & { readonly job: string };
  replies: Outcome<unknown>;
}

type Folder = keyof Notes | 'reserved';

export class ClusterNotes {
  readonly store: ObjectStore;

  constructor(storage: string) {
    this.store = openStore(storage, { s3: IMPATIENT });
  }

  async list(folder: Folder): Promise<string[]> {
    const names: string[] = [];
    for await (const { path } of this.store.walk(`cluster/${folder}`)) names.push(path.split('/').at(-1)!);
    // A name with a dot is that of a file that is still being written.
    return names.filter((name) => !name.includes('.'));
  }

  /** The highest comes first. */
  async numbers(folder: 'claims' | 'reports'): Promise<number[]> {
    return (await this.list(folder)).map(Number).sort((a, b) => b - a);
  }

  async read<F extends keyof Notes>(folder: F, name: string | number): Promise<Notes[F] | undefined> {
    const path = pathOf(folder, name);
    const bytes = await this.store.read(path);
    return bytes && ((await readDescription(this.oneFile(bytes), path, FORMAT)) as Notes[F]);
  }

  write<F extends keyof Notes>(folder: F, name: string | number, note: Notes[F]): Promise<void> {
    return this.store.write(pathOf(folder, name), bytesOf(note));
  }

  remove(folder: Folder, name: string | number): Promise<void> {
    return this.store.remove(pathOf(folder, name));
  }

  /** Returns false if the number is taken. */
  claim(number: number, claim: Claim): Promise<boolean> {
    return this.store.writeIfAbsent(pathOf('claims', number), bytesOf(claim));
  }

  async latestClaim(): Promise<{ number: number; claim: Claim } | undefined> {
    const [number] = await this.numbers('claims');
    if (number === undefined) return undefined;
    const claim = await this.read('claims', number);
    return claim === undefined ? this.latestClaim() : { number, claim };
  }

  async latestReport(job: string): Promise<Report | undefined> {
    const [number] = await this.numbers('reports');
    if (number === undefined) return undefined;
    const report = await this.read('reports', number);
    if (report === undefined) return this.latestReport(job);
    return report.job === job ? report : undefined;
  }

  /** Resolves with its name. */
  async reserve(checkpoint: number, claim: number): Promise<string> {
    const name = `${checkpoint}-${claim}`;
    await this.store.write(pathOf('reserved', name), new Uint8Array());
    return name;
  }

  /** A store to read `bytes` from under any name, since the note itself may be replaced at any time. */
  private oneFile(bytes: Uint8Array): FileStore {
    const { store } = this;
    return {
      location: store.location,
      list: async () => [],
      create: (name) => store.create(name),
      open: async () => ({
        sizeBytes: bytes.length,
        read: async (target, offset) => target.set(bytes.subarray(offset, offset + target.length)),
        close: async () => {},
      }),
      remove: (name) => store.remove(name),
    };
  }
}

function pathOf(folder: Folder, name: string | number): string {
  return `cluster/${folder}/${name}`;
}

function bytesOf(note: unknown): Uint8Array {
  return Buffer.concat([header(FORMAT), footer(FORMAT, note)]);
}
