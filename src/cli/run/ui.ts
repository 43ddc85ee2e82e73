/** `millrace run --ui`. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import { MillraceError } from '../../base/errors.js';
import type { Standby } from '../../runtime/standby/standby.js';
import type { App } from '../../runtime/start.js';
import { collect } from '../arguments.js';

export interface UiFlags {
  readonly ui?: boolean;
  readonly uiPort?: number;
  readonly uiHost?: string;
  readonly uiAllowHost?: string[];
}

/** Not a flag, which other users of the machine could read. */
const TOKEN = 'MILLRACE_UI_TOKEN';

export function addUiFlags(command: Command, isOptional: boolean = true): void {
  if (isOptional) command.option('--ui', 'serve the dashboard, /metrics, /health and /ready');
  for (const option of [
    new Option('--ui-port <port>', 'their port, or 0 for a free one (default: 7223)').argParser(parsePort),
    new Option('--ui-host <address>', `their address (default: 127.0.0.1); any other needs ${TOKEN} set`),
    new Option('--ui-allow-host <name>', 'a host name by which they may be reached; may be repeated').argParser(
      collect,
    ),
  ]) {
    command.addOption(option.implies({ ui: true }));
  }
}

/** Resolves with the page's URL. A job that cannot have its dashboard is stopped. */
export function serveUi(app: App | Standby, flags: UiFlags): Promise<string> {
  return openUi(app, flags).catch(async (error: unknown) => {
    await app.stop().catch(() => {});
    throw error;
  });
}

export async function openUi(
  app: App | Standby,
  { uiPort: port, uiHost: host, uiAllowHost: allowedHosts }: UiFlags,
): Promise<string> {
  const { serveDashboard } = await import('../../dashboard/index.js');
  const token = process.env[TOKEN] || undefined;
  try {
    const { url } = await serveDashboard(app, { port, host, allowedHosts, token });
    return url;
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    throw new MillraceError(`${error.problem} The settings are --ui-port, --ui-host, --ui-allow-host and ${TOKEN}.`);
  }
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give it a whole number up to 65535.');
}
