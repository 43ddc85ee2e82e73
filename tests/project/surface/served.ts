/** What a running job serves: the dashboard's routes, and the metrics. */
import type { App } from 'millrace';
import { vi } from 'vitest';
import type { Counters } from '../../../src/actors/meter/counters.js';
import { routesOf } from '../../../src/dashboard/routes.js';
import { prometheusText } from '../../../src/monitor/prometheus.js';
import { ask, served } from '../../dashboard/support.js';
import { lines } from '../../harness/child.js';

/** Each with the parameters that it reads, and the status, type and outermost fields of its answer. */
export async function routesServedBy(app: App, statefulStep: string): Promise<string[]> {
  const url = await served(app);
  const paths = ['/health', '/ready', ...routesOf(app as never, undefined as never).keys()].sort();
  const routes: string[] = [];
  for (const path of paths) {
    using get = vi.spyOn(URLSearchParams.prototype, 'get');
    using getAll = vi.spyOn(URLSearchParams.prototype, 'getAll');
    const { code, headers, body } = await ask(new URL(`${path}?step=${statefulStep}&limit=1`, url).href);
    const parameters = [...new Set([...get.mock.calls, ...getAll.mock.calls].flat())].sort();
    const type = headers['content-type']!.split(';')[0];
    const fields = type === 'application/json' ? ` ${fieldsOf(JSON.parse(body))}` : '';
    routes.push(`${[path, parameters.join('&')].filter(Boolean).join('?')}: ${code} ${type}${fields}`);
  }
  return routes;
}

function fieldsOf(value: object): string {
  return Array.isArray(value) ? '[...]' : `{ ${Object.keys(value).sort().join(', ')} }`;
}

/** Each with its type and labels. A metric without a value is not served, so the job is given a diagnosis. */
export function metricsOf(app: App): string[] {
  const diagnoses = [{ kind: 'stuck', step: 'any', problem: '', remedy: '' } as const];
  const zeros = { of: () => new Float64Array(256) } as unknown as Counters;
  const families = prometheusText({ ...app.status(), diagnoses }, zeros).split(/^# TYPE /m);
  const metrics = families.slice(1).map((family) => {
    const [nameAndType, series] = lines(family);
    return [nameAndType, ...[...series!.matchAll(/[{,](\w+)="/g)].map((match) => match[1])].join(' ');
  });
  return metrics.sort();
}
