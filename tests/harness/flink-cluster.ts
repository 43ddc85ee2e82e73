/** A Flink cluster on this machine, for tests and benchmarks: a JobManager, and two TaskManagers with one slot each. */
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePorts, HOST } from '../connectors/services/ports.js';
import { JobProcess, ROOT } from './job-process.js';

export const FLINK_HOME = join(ROOT, '.cache/flink');
export const TASK_MANAGERS = [0, 1] as const;

export interface Place {
  readonly address: string;
  /** What a command starts with to run there. */
  readonly prefix: readonly string[];
}

export interface ClusterOptions {
  /** An empty folder, for configurations, logs and temporary files. */
  readonly folder: string;
  readonly jvmFlags: readonly string[];
  /** Where the JobManager and each TaskManager run. The default is loopback. */
  readonly places?: { readonly jobManager: Place; readonly taskManagers: readonly Place[] };
  /** Flink options for the JobManager alone. */
  readonly jobManager?: Readonly<Record<string, string>>;
}

const LOOPBACK: Place = { address: HOST, prefix: [] };
/** A test runner may end this process with no exit hook. */
export const ENDS_WITH_PARENT = ['setpriv', '--pdeathsig', 'KILL'];
const START_MS = 180_000;
const LOGGING = `rootLogger.level = WARN
rootLogger.appenderRef.console.ref = console
logger.declined.name = org.apache.flink.runtime.checkpoint.CheckpointFailureManager
logger.declined.level = ERROR
appender.console.name = console
appender.console.type = CONSOLE
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{HH:mm:ss} %p %c{1} %m%n%ex{3}%n
`;
/** Flink's own scripts would work these out. */
const TASK_MANAGER = {
  'taskmanager.numberOfTaskSlots': '1',
  'taskmanager.cpu.cores': '1',
  'taskmanager.memory.task.heap.size': '128m',
  'taskmanager.memory.task.off-heap.size': '0m',
  'taskmanager.memory.framework.heap.size': '128m',
  'taskmanager.memory.framework.off-heap.size': '128m',
  'taskmanager.memory.managed.size': '0m',
  'taskmanager.memory.network.min': '64m',
  'taskmanager.memory.network.max': '64m',
  'taskmanager.memory.jvm-metaspace.size': '256m',
  'taskmanager.memory.jvm-overhead.min': '192m',
  'taskmanager.memory.jvm-overhead.max': '192m',
};

export class FlinkCluster {
  readonly url: string;
  jobManager!: JobProcess;
  readonly taskManagers: JobProcess[] = [];

  private constructor(
    private readonly options: ClusterOptions,
    private readonly ports: { readonly rest: number; readonly rpc: number },
  ) {
    this.url = `http://${this.address}:${ports.rest}`;
  }

  static async start(options: ClusterOptions): Promise<FlinkCluster> {
    if (!existsSync(join(FLINK_HOME, 'lib'))) throw new Error('Flink is not installed. Run tests/flink/install.sh.');
    const [rest, rpc] = await freePorts(2);
    const cluster = new FlinkCluster(options, { rest: rest!, rpc: rpc! });
    cluster.startJobManager();
    for (const number of TASK_MANAGERS) cluster.startTaskManager(number);
    await cluster.ready().catch(async (error: unknown) => {
      await cluster.stop();
      throw error;
    });
    return cluster;
  }

  startJobManager(): void {
    const { address, ports, options } = this;
    const main = 'org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint';
    this.jobManager = this.java('jobmanager', options.places?.jobManager ?? LOOPBACK, main, {
      ...{ 'jobmanager.bind-host': address, 'rest.address': address, 'rest.bind-address': address },
      'rest.port': String(ports.rest),
      ...options.jobManager,
    });
  }

  startTaskManager(number: number, own: Readonly<Record<string, string>> = {}): void {
    const place = this.options.places?.taskManagers[number] ?? LOOPBACK;
    const main = 'org.apache.flink.runtime.taskexecutor.TaskManagerRunner';
    this.taskManagers[number] = this.java(`taskmanager-${number}`, place, main, {
      ...TASK_MANAGER,
      ...{ 'taskmanager.host': place.address, 'taskmanager.bind-host': place.address },
      ...own,
    });
  }

  /** Resolves once every TaskManager's slot is free. */
  async ready(): Promise<void> {
    for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(250)) {
      const overview = await this.get<{ 'slots-available': number }>('/overview').catch(() => undefined);
      if (overview?.['slots-available'] === TASK_MANAGERS.length) return;
    }
    throw new Error(`Flink's slots did not become free.\n${this.logs}`);
  }

  async get<Reply>(path: string): Promise<Reply> {
    const response = await fetch(this.url + path, { signal: AbortSignal.timeout(30_000) });
    return (await response.json()) as Reply;
  }

  /** The Node processes that this TaskManager has started, also if it has since been killed. */
  nodesOf(number: number): number[] {
    const folder = this.temporaryOf(number);
    return readdirSync('/proc')
      .filter((name) => /^\d+$/.test(name))
      .filter((pid) => processFile(pid, 'environ').includes(`TMPDIR=${folder}\0`))
      .filter((pid) => processFile(pid, 'cmdline').includes('slot-process.js'))
      .map(Number);
  }

  /** The folders in which this TaskManager has unpacked a job. */
  unpackedOf(number: number): string[] {
    return readdirSync(this.temporaryOf(number)).filter((name) => name.startsWith('millrace-slot-'));
  }

  /** The end of what each JVM has printed. */
  get logs(): string {
    return [this.jobManager, ...this.taskManagers]
      .map((each) => (each.stdout + each.stderr).slice(-3000))
      .join('\n--\n');
  }

  async stop(): Promise<void> {
    await Promise.all([this.jobManager, ...this.taskManagers].map((each) => each.kill()));
  }

  private get address(): string {
    return this.options.places?.jobManager.address ?? HOST;
  }

  private temporaryOf(number: number): string {
    return join(this.options.folder, `taskmanager-${number}`, 'tmp');
  }

  private java(name: string, place: Place, main: string, own: Readonly<Record<string, string>>): JobProcess {
    const conf = join(this.options.folder, name);
    const temporary = join(conf, 'tmp');
    const settings = {
      'jobmanager.rpc.address': this.address,
      'jobmanager.rpc.port': this.ports.rpc,
      'heartbeat.timeout': '120 s',
      'cluster.registration.max-timeout': '1 s',
      'cluster.registration.error-delay': '1 s',
      ...own,
    };
    const lines = Object.entries(settings).map(([key, value]) => `${key}: ${value}\n`);
    mkdirSync(temporary, { recursive: true });
    writeFileSync(join(conf, 'config.yaml'), lines.join(''));
    writeFileSync(join(conf, 'log4j2.properties'), LOGGING);
    const flags = [
      ...this.options.jvmFlags,
      // Without these, the JobManager starts but cannot run a jar.
      ...['lang', 'util'].map((each) => `--add-opens=java.base/java.${each}=ALL-UNNAMED`),
      ...['-XX:-UsePerfData', '-Djava.net.preferIPv4Stack=true', `-Djava.io.tmpdir=${temporary}`],
      ...['-cp', `${join(FLINK_HOME, 'lib/*')}:${conf}`],
    ];
    return new JobProcess([...place.prefix, ...ENDS_WITH_PARENT, 'java', ...flags, main, '--configDir', conf], {
      env: { TMPDIR: temporary },
    });
  }
}

/** Empty if the process has ended, or is another user's. */
export function processFile(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return '';
  }
}
