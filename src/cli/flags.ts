/** Reads the flags that stand for options of `start`. The engine judges their values, so the two cannot disagree. */
import { InvalidArgumentError } from 'commander';
import { MillraceError } from '../core/errors.js';
import { type RunOptions, settingsOf } from '../runtime/options.js';

export function parseDir(text: string): RunOptions['dir'] {
  return checked('dir', text);
}

export function parseWorkers(text: string): RunOptions['workers'] {
  return checked('workers', /^\d+$/.test(text) ? Number(text) : text);
}

export function parseMemory(text: string): RunOptions['memory'] {
  return checked('memory', text);
}

export function parseCheckpoint(text: string): RunOptions['checkpoint'] {
  return checked('checkpoint', text === 'off' ? false : text, ' For no checkpoint before the last, write off.');
}

function checked<Name extends keyof RunOptions>(name: Name, value: unknown, hint: string = ''): RunOptions[Name] {
  const options: RunOptions = { [name]: value };
  try {
    settingsOf(options);
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    // Commander names the flag and its value, so only the engine's advice is wanted.
    throw new InvalidArgumentError(error.problem.replace(/^`\w+` is .*?\. (?=[A-Z])/, '') + hint);
  }
  return options[name];
}
