/** Runs a job of `bench/flink` in a JVM of its own. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { measure } from './measure.js';
import type { Result, Trial } from './trial.js';

const INSTALL = fileURLToPath(new URL('../flink/install.sh', import.meta.url));

/** Those for latency work their way through the whole heap, so it is touched first, to spare events the page faults. */
export const COLLECTORS: Readonly<Record<NonNullable<Trial['collector']>, string>> = {
  parallel: '-XX:+UseParallelGC -Xmn128m',
  g1: '-XX:+UseG1GC -XX:MaxGCPauseMillis=5 -XX:+AlwaysPreTouch',
  z: '-XX:+UseZGC -XX:+AlwaysPreTouch',
  shenandoah: '-XX:+UseShenandoahGC -XX:+AlwaysPreTouch',
};

const TRAINING: Trial = { engine: 'flink', workload: 'tumbling', events: 1000, parallelism: 2, checkpointMs: 1000 };

/** The class paths of a DataStream job, of a SQL one, and of one on files. */
let classPaths: string[] | undefined;

export function jvmFlags({
  collector = 'parallel',
  bufferTimeoutMs,
  keyFactor = 1,
  timeFactor = 1,
}: Partial<Trial>): string[] {
  return [
    ...`${COLLECTORS[collector]} -XX:+UseTransparentHugePages -Xms4g -Xmx4g`.split(' '),
    ...['lang', 'util', 'nio'].map((name) => `--add-opens=java.base/java.${name}=ALL-UNNAMED`),
    '-Djava.net.preferIPv4Stack=true',
    '-Xlog:cds*=off',
    `-Dshape.keyFactor=${keyFactor}`,
    `-Dshape.timeFactor=${timeFactor}`,
    ...(bufferTimeoutMs === undefined ? [] : [`-Dflink.execution.buffer-timeout.interval=${bufferTimeoutMs}ms`]),
    ...(process.env.FLINK_JVM_OPTS?.match(/\S+/g) ?? []),
  ];
}

function jobArguments(trial: Trial): string[] {
  const { workload, events, parallelism, backend, checkpointMs, input, rate, warmUpEvents, isUnaligned } = trial;
  const options = {
    events,
    parallelism,
    backend,
    'checkpoint-ms': checkpointMs,
    input,
    rate,
    sql: trial.sql,
    nexmark: trial.nexmark,
    'warm-up-events': warmUpEvents,
  };
  const flags = Object.entries(options).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, `${value}`],
  );
  return [workload, ...flags, ...(isUnaligned ? ['--unaligned'] : [])];
}

function runJava(trial: Trial, flags: readonly string[]): Promise<Result> {
  return measure({ ...trial, backend: trial.backend ?? 'hashmap' }, (folder) => {
    const state = join(folder, 'state');
    mkdirSync(state);
    return ['java', ...flags, ...jvmFlags(trial), `-Djava.io.tmpdir=${state}`, 'Bench', ...jobArguments(trial)];
  });
}

/** Installs Flink and compiles the jobs, the first time. Each class path starts with the jobs' jar. */
export function flinkClassPaths(): [dataStream: string, sql: string, files: string] {
  classPaths ??= execFileSync('bash', [INSTALL], { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }).split(
    '\n',
  );
  return classPaths as [string, string, string];
}

/** Flink starts much sooner from an archive of parsed classes, which the first call makes by running a small job. */
export async function runFlink(trial: Trial): Promise<Result> {
  const [classPath, sqlClassPath] = flinkClassPaths();
  const archive = classPath.replace(/\.jar:.*/, '.jsa');
  if (!existsSync(archive)) {
    const partial = `${archive}.${process.pid}.part`;
    await runJava(TRAINING, ['-cp', classPath, `-XX:ArchiveClassesAtExit=${partial}`]);
    renameSync(partial, archive);
  }
  return runJava(trial, [
    '-cp',
    trial.sql === undefined ? classPath : sqlClassPath,
    `-XX:SharedArchiveFile=${archive}`,
  ]);
}
