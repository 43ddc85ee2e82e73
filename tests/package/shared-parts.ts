/** What a library of parts for jobs would export. With `declaration`, the compiler has to name each inferred type. */
import * as millrace from 'millrace';
import { type App, count, csv, type Emit, type Flow, files, job, start, sum, timer, tumbling } from 'millrace';
import { serveDashboard } from 'millrace/dashboard';
import { kafkaSource } from 'millrace/kafka';
import { paimon } from 'millrace/paimon';
import { parquet } from 'millrace/parquet';
import { simulate } from 'millrace/testing';

const columns = { shop: 'string', cents: 'int', at: 'time?' } as const;

export const sources = [csv('a', columns), parquet('a', columns), kafkaSource({ brokers: 'a', topic: 'a' })] as const;
export const sink = files('a', { format: 'csv', columns, partitionBy: ['day'] });
export const lake = paimon('a', { columns, key: ['shop'] });
export const ofLake = [lake.sink(), lake.source({ follow: true }), lake.expire()] as const;
export const state = {
  value: millrace.valueState<number>(),
  list: millrace.listState<number>(),
  map: millrace.mapState<string, number>(),
  reducing: millrace.reducingState<number>(Math.max),
  aggregating: millrace.aggregatingState(count()),
  due: timer<number>(),
};
export const ofWindows = [
  millrace.calendar('day', 'UTC'),
  millrace.triggers.count(2),
  millrace.evictors.count(2),
] as const;

export function steps(flow: Flow) {
  const input = flow.input<{ shop: string; cents: number }>('in');
  const keyed = input.keyBy('shop');
  const windowed = keyed.window(tumbling('1m'));
  const rows = windowed.aggregate('rows', { cents: sum('cents') });
  const latest = keyed.latest('latest');
  const grouped = latest.groupBy('cents');
  return {
    ...{ input, keyed, windowed, rows, latest, grouped },
    keyless: input.window(tumbling('1m')),
    bounds: windowed.process('bounds', (_, window) => [window]),
    patched: keyed.patch('patched'),
    changes: grouped.aggregate('groups', { shops: count() }).changes(),
    output: rows.output('out'),
    emitted: keyed.process('emitted', { onRecord: (_, { key }, emit: Emit<string>) => void emit(key.shop) }),
  };
}

export const whole = job(import.meta.url, (flow) => {
  const { input, latest, output } = steps(flow);
  return { input, latest, output };
});

export const ports = async () => (await start(whole)).ports;
export const simulated = () => simulate(whole, { now: 0 }).ports;
export const served = (app: App) => serveDashboard(app);
export const figures = (app: App) => {
  const { steps, lastCheckpoint, rejects } = app.status();
  return { steps, partitions: steps[0]?.partitions, lastCheckpoint, reason: rejects[0]?.reason };
};
export const placeOf = (error: millrace.MillraceError) => error.place;
