import { csv, job, jsonl } from 'millrace';
import { capture } from '../../harness/feed.js';

export interface Params {
  flightsFile: string;
  weatherFile: string;
}

type Weather = { ts: string; origin: string; temp: number | null };

export default job(import.meta.url, (flow, { root, flightsFile, weatherFile }: Params & { root: string }) => {
  const columns = { sched_dep: 'time', carrier: 'string', flight: 'int', origin: 'string' } as const;
  // The most delayed flight is 14 h 45 min behind.
  const flights = flow.from('flights', csv(flightsFile, columns), { time: 'sched_dep', disorder: '15h' });
  const weather = flow.from('weather', jsonl<Weather>(weatherFile), { time: ({ ts }) => Date.parse(ts) });
  const pairs = flights
    .keyBy('origin')
    .intervalJoin('join', weather.keyBy('origin'), { from: '-1h', to: '0s' }, (flight, { ts, temp }) => ({
      ...flight,
      observed: Date.parse(ts),
      temp,
    }));
  capture(pairs, root, 'out');
});
