/**
 * The Dockerfile, the unit and the manifests of docs/deploying.md, as far as they can be checked with no container engine,
 * systemd or cluster. Each one's command and probes hand the tutorial's service from one process to another.
 */
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { Child, folderWith, MAIN, ROOT, rows } from '../harness/child.js';
import { consumerWith, typeCheck } from './consumer.js';
import { blocksIn, fencesIn } from './samples.js';

const fences = fencesIn('docs/deploying.md');
const sample = (language: string): string => fences.find((fence) => fence.language === language)!.code;
const lastLine = (language: string, start: string): string =>
  [...sample(language).matchAll(new RegExp(`^${start}(.*)`, 'gm'))].at(-1)![1]!;
const entryPoint: string[] = JSON.parse(lastLine('dockerfile', 'ENTRYPOINT '));

interface Service {
  /** Where the sample has the project, and its working folder. */
  readonly code: string;
  readonly data: string;
  readonly command: string[];
  readonly env?: NodeJS.ProcessEnv;
  /** Commands that exit with 0 if the process is well. They name the port as `command` does. */
  readonly probes: string[][];
}

/** The sample's paths are made under a temporary root, and its port becomes a free one on loopback. */
async function handOver({ code, data, command, env, probes }: Service): Promise<void> {
  const root = folderWith({
    [`${code}/service.ts`]: blocksIn('docs/tutorial.md').find(({ file }) => file === 'service.ts')!.code,
    [`${data}/orders.csv`]: readFileSync(join(ROOT, 'examples/orders.csv'), 'utf8'),
  });
  mkdirSync(join(root, code, 'node_modules/.bin'), { recursive: true });
  symlinkSync(MAIN, join(root, code, 'node_modules/.bin/millrace'));
  const port = command[command.indexOf('--ui-port') + 1]!;
  const local = (word: string): string =>
    word.startsWith('/') ? join(root, word) : ({ [port]: '0', '0.0.0.0': '127.0.0.1' }[word] ?? word);

  async function launch(): Promise<Child> {
    const child = new Child(join(root, data), [process.execPath, ...command.map(local), '--workers', '1'], env);
    await child.printed('stderr', 'The dashboard is at');
    const [address] = /127\.0\.0\.1:\d+\//.exec(child.stderr)!;
    for (const probe of probes) {
      expect(probe.join(' ')).toContain(`127.0.0.1:${port}/`);
      const aimed = probe.map((word) => word.replace(`127.0.0.1:${port}/`, address));
      await new Child(root, aimed, { no_proxy: '127.0.0.1' }).succeeded(probe.join(' '));
    }
    return child;
  }

  const old = await launch();
  const next = await launch();
  expect(next.stderr).toContain('standing by');
  expect(await old.kill('SIGTERM')).toMatchObject({ code: 0 });
  appendFileSync(join(root, data, 'orders.csv'), 'florist,700,2024-03-01T09:03:15Z\n');
  const out = join(root, data, 'out');
  const revenues = (): number[] =>
    readdirSync(out)
      .filter((name) => name.endsWith('.jsonl'))
      .flatMap((name) => rows<{ revenue: number }>(readFileSync(join(out, name), 'utf8')))
      .map(({ revenue }) => revenue)
      .sort((a, b) => a - b);
  await vi.waitFor(() => expect(revenues()).toEqual([150, 990, 1550, 2400, 5300]), 60_000);
  expect(await next.kill('SIGTERM')).toMatchObject({ code: 0 });
}

const image = { code: '/app', data: lastLine('dockerfile', 'WORKDIR ') };

test("the Dockerfile's command and health check", async () => {
  const command = [...entryPoint, ...JSON.parse(lastLine('dockerfile', 'CMD '))];
  await handOver({ ...image, command, probes: [JSON.parse(lastLine('dockerfile', 'HEALTHCHECK .* CMD '))] });
});

test('the unit passes systemd-analyze, and its commands work', async () => {
  const code = '/opt/orders/current';
  const complaintsOf = async (unit: string): Promise<string> => {
    // It looks for the program, so one that exists stands in.
    const folder = folderWith({
      'orders@7223.service': unit.replace(`${code}/node_modules/.bin/millrace`, '/bin/true'),
    });
    const { code: exit, stderr } = await new Child(folder, ['systemd-analyze', 'verify', './orders@7223.service'])
      .ended;
    return exit === 0 ? (stderr.match(/^.*orders@.*$/gm) ?? []).join('\n') : `${exit}: ${stderr}`;
  };
  expect(await complaintsOf(sample('ini'))).toBe('');
  expect(await complaintsOf(sample('ini').replace('KillMode', 'KilMode'))).toContain('KilMode');

  const words = (name: string): string[] => lastLine('ini', `${name}=`).replaceAll('%i', '7223').split(' ');
  await handOver({
    code,
    data: lastLine('ini', 'WorkingDirectory='),
    command: words('ExecStart'),
    probes: [words('ExecStartPost')],
  });
});

test("the manifests have the Kubernetes API's types, and the pod's command and probes work", async () => {
  const [claim, deployment] = parseAllDocuments(sample('yaml')).map((document) => document.toJS());
  const folder = consumerWith({});
  symlinkSync(join(ROOT, 'node_modules/kubernetes-types'), join(folder, 'node_modules/kubernetes-types'));
  writeFileSync(
    join(folder, 'manifests.ts'),
    `import type { Deployment } from 'kubernetes-types/apps/v1.js';
    import type { PersistentVolumeClaim } from 'kubernetes-types/core/v1.js';
    export const claim: PersistentVolumeClaim = ${JSON.stringify(claim)};
    export const deployment: Deployment = ${JSON.stringify(deployment)};
    // @ts-expect-error
    export const misspelled: Deployment = ${JSON.stringify(deployment).replace('failureThreshold', 'failures')};`,
  );
  expect(await typeCheck(folder, '--skipLibCheck')).toMatchObject({ code: 0, stdout: '' });

  const [{ args, env, ports, volumeMounts, startupProbe, readinessProbe, livenessProbe }] =
    deployment.spec.template.spec.containers;
  expect(volumeMounts[0].mountPath).toBe(image.data);
  const probes = [startupProbe, readinessProbe, livenessProbe].map(({ httpGet: { port, path } }) => {
    const { containerPort } = ports.find(({ name }) => name === port);
    return ['curl', '--fail', `http://127.0.0.1:${containerPort}${path}`];
  });
  await handOver({ ...image, command: [...entryPoint, ...args], env: { [env[0].name]: 'secret' }, probes });
});

test('the shell samples parse', () => {
  const scripts = fences.filter(({ language }) => language === 'sh');
  expect(scripts).not.toEqual([]);
  for (const { code } of scripts) execFileSync('bash', ['-n'], { input: code });
});
