/** The few calls of Flink's REST API that a client needs. */
import { openAsBlob } from 'node:fs';
import { MillraceError, placed } from '../../base/errors.js';

const ANSWER_MS = 10_000;
/** For sending a jar, and for running its main method. */
const SUBMIT_MS = 600_000;
const ENDED = ['FINISHED', 'FAILED', 'CANCELED', 'UNKNOWN'];

export interface JarRun {
  readonly jobId: string;
  readonly entryClass: string;
  readonly parallelism: number;
  readonly programArgsList: readonly string[];
  readonly flinkConfiguration: Readonly<Record<string, string>>;
}

export function hasEnded(state: string): boolean {
  return ENDED.includes(state);
}

export class FlinkRest {
  /** `url` has no slash at its end. */
  constructor(readonly url: string) {}

  async overview(): Promise<{ version: string; freeSlots: number }> {
    const overview = await this.call<{ 'flink-version'?: string; 'slots-available': number }>('/overview');
    const version = overview?.['flink-version'];
    if (version !== undefined) return { version, freeSlots: overview!['slots-available'] };
    throw new MillraceError(`${this.url} is not Flink's REST API. Give the address of the JobManager's web page.`);
  }

  /** The jar holds the job's params, so it is removed from the JobManager's list once the job has been handed over. */
  async run(jar: string, run: JarRun): Promise<void> {
    const form = new FormData();
    form.set('jarfile', await openAsBlob(jar, { type: 'application/x-java-archive' }), 'millrace.jar');
    const uploaded = await this.call<{ filename: string }>('/jars/upload', { method: 'POST', body: form }, SUBMIT_MS);
    if (uploaded === undefined) throw new MillraceError(`${this.url} takes no jars. Set web.submit.enable to true.`);
    const path = `/jars/${encodeURIComponent(uploaded.filename.split('/').at(-1)!)}`;
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(run) };
    await this.call(`${path}/run`, request, SUBMIT_MS).finally(() =>
      this.call(path, { method: 'DELETE' }).catch(() => {}),
    );
  }

  /** Such as `RUNNING`, or `UNKNOWN` for a job that Flink has no record of. */
  async stateOf(job: string): Promise<string> {
    return (await this.call<{ status: string }>(`/jobs/${job}/status`))?.status ?? 'UNKNOWN';
  }

  /** The innermost cause of a failed job. */
  async failureOf(job: string): Promise<string> {
    type Result = { 'job-execution-result'?: { 'failure-cause'?: { 'stack-trace': string } } };
    const result = await this.call<Result>(`/jobs/${job}/execution-result`);
    return rootCauseIn(result?.['job-execution-result']?.['failure-cause']?.['stack-trace'] ?? 'It gives no cause.');
  }

  async cancel(job: string): Promise<void> {
    await this.call(`/jobs/${job}`, { method: 'PATCH' });
  }

  /** Resolves with undefined if Flink has no such thing. */
  private async call<Reply>(
    path: string,
    request: RequestInit = {},
    limitMs: number = ANSWER_MS,
  ): Promise<Reply | undefined> {
    const { status, ok, text } = await fetch(this.url + path, { ...request, signal: AbortSignal.timeout(limitMs) })
      .then(async (response) => ({ status: response.status, ok: response.ok, text: await response.text() }))
      .catch((error: Error) => {
        const { problem } = placed(error.cause ?? error, {});
        throw new MillraceError(`Flink does not answer at ${this.url} (${problem}). Check that its JobManager runs.`);
      });
    const reply = parsed(text) as (Reply & { errors?: string[] }) | undefined;
    if (ok || status === 404) return ok ? reply : undefined;
    const why = rootCauseIn(reply?.errors?.join('\n') ?? `The status is ${status}.`);
    throw new MillraceError(`Flink at ${this.url} refused the request ${path}. ${why}`);
  }
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function rootCauseIn(trace: string): string {
  const [line] = trace.split('\nCaused by: ').at(-1)!.split('\n');
  return line!.replace(/^java\.io\.IOException: /, '');
}
