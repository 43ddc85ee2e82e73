/** What SET can change. */
import { zoneNamed } from '../../formats/cells/zone.js';
import type { Option } from '../syntax/tree.js';
import { about, Options } from './options.js';

export interface Settings {
  readonly zone: string;
  readonly ttlMs: number | undefined;
  /** Tables are read as they are now, and not followed. */
  readonly isBatch: boolean;
  readonly idle: `${number}ms` | undefined;
  /** These two stand for flags of the command, which override them. */
  readonly checkpoint: `${number}ms` | undefined;
  readonly workers: number | undefined;
}

export const DEFAULT_SETTINGS: Settings = {
  ...{ zone: 'UTC', ttlMs: undefined, isBatch: false },
  ...{ idle: undefined, checkpoint: undefined, workers: undefined },
};

const SETTERS: Readonly<Record<string, (options: Options, key: string) => Partial<Settings>>> = {
  'execution.checkpointing.interval': (options, key) => ({ checkpoint: options.duration(key) }),
  'execution.runtime-mode': (options, key) => ({ isBatch: options.choice(key, ['streaming', 'batch']) === 'batch' }),
  'parallelism.default': (options, key) => ({ workers: options.count(key) }),
  'table.exec.source.idle-timeout': (options, key) => ({
    idle: options.duration(key) === '0ms' ? undefined : options.duration(key),
  }),
  'table.exec.state.ttl': (options, key) => ({ ttlMs: Number.parseInt(options.duration(key)!, 10) || undefined }),
  'table.local-time-zone': (options, key) => {
    const zone = options.required(key).replace(/^(?:GMT|UTC)(?=[+-])/, '');
    about(options.at, () => zoneNamed(zone));
    return { zone };
  },
};

export function withSetting(settings: Settings, option: Option): Settings {
  const options = new Options([option], option.at).only(Object.keys(SETTERS));
  return { ...settings, ...SETTERS[option.key]!(options, option.key) };
}
