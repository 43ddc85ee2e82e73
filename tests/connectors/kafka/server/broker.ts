/** The broker of MILLRACE_KAFKA_BROKER, or else librdkafka's mock cluster. kcat is the independent client. */
import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { Admin } from '@platformatic/kafka';
import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import type { ConnectorContext } from '../../../../src/contracts/connector.js';
import { context } from '../../drive.js';

export const IS_REAL = Boolean(process.env.MILLRACE_KAFKA_BROKER);
/** What the mock gives every topic. */
export const PARTITIONS = 4;
export let brokers = process.env.MILLRACE_KAFKA_BROKER ?? '';

export function useBroker(): void {
  if (IS_REAL) return;
  const args = ['-P', '-b', '127.0.0.1:1', '-X', 'test.mock.num.brokers=3', '-t', 'keepalive'];
  let mock: ReturnType<typeof spawn> | undefined;
  beforeAll(async () => {
    mock = spawn('kcat', args);
    const [line] = await Promise.race([once(mock.stderr!, 'data'), once(mock, 'exit')]).catch(() => {
      throw new Error('These tests need kcat. Install it with: apt-get install kcat');
    });
    mock.stderr!.resume();
    brokers = /replaced with (\S+)/.exec(String(line))![1]!;
  });
  afterAll(() => void mock?.kill('SIGKILL'));
}

export function notRun(what: string, variable: string): void {
  process.stderr.write(`\n!!! NOT RUN: ${what}. Set ${variable}, as tests/connectors/kafka/README.md says.\n`);
}

export const unique = (): string => `millrace-test-${randomUUID().slice(0, 13)}`;

export async function asAdmin<T>(work: (admin: Admin) => Promise<T>): Promise<T> {
  const admin = new Admin({ clientId: 'test', bootstrapBrokers: brokers.split(',') });
  return work(admin).finally(() => admin.close());
}

export async function newTopic(configs: Record<string, string> = {}, topic = unique()): Promise<string> {
  if (!IS_REAL) return topic;
  const settings = Object.entries(configs).map(([name, value]) => ({ name, value }));
  await asAdmin((admin) =>
    admin.createTopics({ topics: [topic], partitions: PARTITIONS, replicas: -1, configs: settings }),
  );
  // A broker leads a new partition a moment after it has said that the topic is made.
  await vi.waitFor(() => consume(topic), 30_000);
  return topic;
}

/** Its signal aborts when the test ends. */
export function jobContext(changes: Partial<ConnectorContext> = {}): ConnectorContext {
  const ended = new AbortController();
  onTestFinished(() => ended.abort());
  return context({ signal: ended.signal, ...changes });
}

export async function kcat(args: readonly string[], input: string | Buffer = ''): Promise<string> {
  const running = promisify(execFile)('kcat', ['-b', brokers, ...args], { maxBuffer: 2 ** 30, timeout: 60_000 });
  running.child.stdin!.end(input);
  return (await running).stdout;
}

/** A message for each line. */
export async function produce(
  topic: string,
  partition: number,
  lines: readonly unknown[],
  ...flags: string[]
): Promise<void> {
  await kcat(['-P', '-t', topic, '-p', `${partition}`, ...flags], `${lines.join('\n')}\n`);
}

export interface Consumed {
  partition: number;
  offset: number;
  ts: number;
  key: string | null;
  payload: string | null;
  /** Names and values in turn. */
  headers?: (string | null)[];
}

/** The committed messages, by partition and offset. */
export async function consume(topic: string, ...flags: string[]): Promise<Consumed[]> {
  const settings = ['-X', 'fetch.wait.max.ms=10', '-X', 'check.crcs=true'];
  const lines = (await kcat(['-C', '-t', topic, '-e', '-q', '-J', ...settings, ...flags])).split('\n').slice(0, -1);
  return lines
    .map((line): Consumed => JSON.parse(line))
    .sort((a, b) => a.partition - b.partition || a.offset - b.offset);
}

export const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, n) => from + n);
