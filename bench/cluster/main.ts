/** Millrace's jobs and Flink's own on one cluster of two TaskManagers, beside an embedded run. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { FlinkCluster } from '../../tests/harness/flink-cluster.js';
import { ROOT } from '../../tests/harness/job-process.js';
import { SEVEN } from '../catalog.js';
import { COLLECTORS } from '../engines/flink.js';
import { scratchFolder } from '../engines/scratch.js';
import { figure, median, printHead, printRow } from '../figures.js';
import { oneOf, parsedOrExit, positiveNumber, textOr, wholeNumber } from '../flags.js';
import { type Run, runEmbedded, runFlinkOn, runMillraceOn, trialOf } from './runs.js';

const NAMES = ['tumbling', 'session', 'keyed-count'];
const USAGE = `usage: npm run -s bench -- cluster [--only ${NAMES.join(',')}] [--runs 1] [--scale 1]

Starts a Flink cluster with two TaskManagers on loopback, and runs each workload there as a Millrace job and as
Flink's own, and then embedded. Rates are millions of events a second. CPU is in seconds, from the submission to the
end. It needs Linux, a JDK 17 and, the first time, micromamba.`;
/** The JVMs first run every job at this share of its size, so that neither engine meets them cold. */
const WARM_UP = 0.25;

const { names, runs, scale } = parsedOrExit(USAGE, () => {
  const { values } = parseArgs({ options: { only: textOr(NAMES.join()), runs: textOr('1'), scale: textOr('1') } });
  return {
    names: values.only.split(',').map((name) => oneOf(NAMES, name)),
    runs: wholeNumber('runs', values.runs),
    scale: positiveNumber('scale', values.scale),
  };
});

execFileSync('bash', [join(ROOT, 'tests/flink/install.sh')], { stdio: ['ignore', 'ignore', 'inherit'] });
const cluster = await FlinkCluster.start({
  folder: scratchFolder(),
  jvmFlags: [...COLLECTORS.parallel.split(' '), '-XX:+UseTransparentHugePages', '-Xms2g', '-Xmx2g'],
  jobManager: { 'web.refresh-interval': '100' },
});
try {
  printHead([
    ...['Workload', 'Events', 'Millrace on the cluster', "Flink's own", 'Ratio', 'Embedded'],
    ...['CPU on the cluster: Node + JVMs', "CPU of Flink's own", 'CPU embedded'],
  ]);
  for (const name of names) {
    const events = SEVEN.find((workload) => workload.name === name)!.events * scale;
    const all: Run[][] = [];
    for (const share of [WARM_UP, ...Array(runs).fill(1)]) {
      const trial = trialOf(name, Math.ceil(events * share));
      all.push([await runMillraceOn(cluster, trial), await runFlinkOn(cluster, trial)]);
      if (share === 1) all.at(-1)!.push(await runEmbedded(trial));
    }
    const of = (engine: number, field: keyof Run): number => median(all.slice(1).map((each) => each[engine]![field]));
    const [ours, flinks, embedded] = [0, 1, 2].map((engine) => of(engine, 'eventsPerSecond') / 1e6) as number[];
    printRow([
      ...[`\`${name}\``, `${figure(events / 1e6)}M`],
      ...[ours!, flinks!, ours! / flinks!, embedded!].map(figure),
      `${figure(of(0, 'nodeCpuSeconds'))} + ${figure(of(0, 'jvmCpuSeconds'))}`,
      ...[of(1, 'jvmCpuSeconds'), of(2, 'nodeCpuSeconds')].map(figure),
    ]);
  }
} finally {
  await cluster.stop();
}
