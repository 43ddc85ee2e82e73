/** `millrace run --log`. */

import type { Logger } from '../../monitor/journal.js';
import { say } from '../print.js';

export const LOG_LEVELS = ['debug', 'info', 'warn'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** Writes a line with the time to standard error for each message from `least` up. The summary tells of a failure. */
export function stderrLogger(least: LogLevel, isJson: boolean): Logger {
  const at = (level: LogLevel) => (message: string) => {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(least)) return;
    const time = new Date().toISOString();
    say(isJson ? JSON.stringify({ time, level, message }) : `${time} ${level}: ${message}`);
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error() {} };
}
