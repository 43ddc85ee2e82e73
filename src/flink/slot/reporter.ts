import { setTimeout as sleep } from 'node:timers/promises';
import { MillraceError } from '../../base/errors.js';
import type { StatusBoard } from '../../monitor/board.js';
import type { Logger } from '../../monitor/journal.js';
import type { prometheusText } from '../../monitor/prometheus.js';
import { type SentError, sendError } from '../../runtime/threading/control.js';
import type { ClusterNotes, LogLine, Report } from '../stored/notes.js';

const REPORT_MS = 1000;
const REPORTED_POINTS = 30;
const KEPT_LINES = 100;
/** Flink's own limit counts only restarts that follow each other within a minute. */
const MAX_RESTARTS_IN_ROW = 10;

interface ReporterParts {
  readonly notes: ClusterNotes;
  readonly job: string;
  /** The number of the leader's claim. */
  readonly number: number;
  /** The folders in which the slots have unpacked the submitter's files. */
  readonly filesRoots: readonly string[];
  /** The last report before Flink restarted the job. */
  readonly earlier: Report | undefined;
}

/** Writes the job's status to the storage, where its clients read it. */
export class Reporter {
  readonly logger: Logger;
  private log: readonly LogLine[];
  private readBoard: (() => Pick<Report, 'status' | 'metrics' | 'counters' | 'history'>) | undefined;
  private readonly stopping = new AbortController();
  private reporting: Promise<void> | undefined;
  private hasRemovedOlder = false;
  private readonly restartsInRow: number;

  constructor(private readonly parts: ReporterParts) {
    this.log = parts.earlier?.log ?? [];
    this.restartsInRow = parts.earlier === undefined ? 0 : parts.earlier.restartsInRow + 1;
    const at = (level: keyof Logger) => (message: string) => {
      const number = (this.log.at(-1)?.number ?? 0) + 1;
      this.log = [...this.log, { number, level, message }].slice(-KEPT_LINES);
    };
    this.logger = { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  }

  /** Comes before the job is loaded, since that may already kill the process. Throws if the job should be given up. */
  async countStart(): Promise<void> {
    if (this.restartsInRow <= MAX_RESTARTS_IN_ROW) return this.write(this.read());
    const why =
      this.parts.earlier?.crash?.problem ??
      'Its exceptions in Flink say why. Look for a process that runs out of memory, or crashes in a native module.';
    throw new MillraceError(`Flink has restarted the job ${MAX_RESTARTS_IN_ROW} times with no checkpoint. ${why}`);
  }

  /** Reports on the board every second. A report that the storage does not take is made up for by the next. */
  begin(board: StatusBoard, metricsOf: typeof prometheusText): void {
    const { signal } = this.stopping;
    this.readBoard = () => {
      const status = board.read();
      const counters = [...new Float64Array(board.counters.memory)];
      const history = board.throughput.points.slice(-REPORTED_POINTS);
      return { status, metrics: metricsOf(status, board.counters), counters, history };
    };
    const report = async (): Promise<void> => {
      while (!signal.aborted) {
        await this.write(this.read()).catch(() => {});
        await sleep(REPORT_MS, undefined, { signal }).catch(() => {});
      }
    };
    this.reporting = report();
  }

  /** Ends the reports, and returns the last for the caller to write. */
  async end(ending: { error: unknown } | undefined): Promise<Report> {
    this.stopping.abort();
    await this.reporting;
    return { ...this.read(), isLast: true, failure: ending && this.withOwnPaths(sendError(ending.error)) };
  }

  /** Ends the reports with one that has this error, unless the job has ended anyway. */
  async noteCrash(error: SentError): Promise<void> {
    if (this.stopping.signal.aborted || this.parts.earlier?.isLast) return;
    await this.write({ ...(await this.end(undefined)), isLast: false, crash: this.withOwnPaths(error) });
  }

  async write(report: Report): Promise<void> {
    const { notes, number } = this.parts;
    await notes.write('reports', number, report);
    if (this.hasRemovedOlder) return;
    for (const older of await notes.numbers('reports')) if (older < number) await notes.remove('reports', older);
    this.hasRemovedOlder = true;
  }

  private read(): Report {
    const { job, earlier } = this.parts;
    const figures = this.readBoard?.() ?? earlier ?? { status: undefined, metrics: '', counters: [], history: [] };
    const hasCheckpointed = (figures.status?.checkpoints ?? 0) > (earlier?.status?.checkpoints ?? 0);
    const restartsInRow = hasCheckpointed ? 0 : this.restartsInRow;
    return { ...figures, job, at: Date.now(), log: this.log, restartsInRow, crash: undefined, isLast: false };
  }

  /** Paths become those of the submitter's machine, where the source line is looked up. */
  private withOwnPaths(error: SentError): SentError {
    const { filesRoots } = this.parts;
    return JSON.parse(JSON.stringify(error), (_, value) =>
      typeof value === 'string' ? filesRoots.reduce((text, root) => text.replaceAll(root, ''), value) : value,
    );
  }
}
