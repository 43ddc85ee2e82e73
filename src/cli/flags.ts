/** The flags that stand for options of `start`. The engine judges their values, so the two cannot disagree. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import { MillraceError } from '../base/errors.js';
import { type RunOptions, settingsOf } from '../runtime/settings/options.js';
import { adviceIn, collect } from './arguments.js';

/** Each flag with its help. `--state-store` sets the option `stateStore`, and `--checkpoint-mode` sets `checkpoint.mode`. */
const FLAGS = {
  '--dir <folder>': 'keep checkpoints here, and resume from them (default: temporary state)',
  '--workers <count>': 'worker threads (default: one for each core)',
  '--memory <size>': 'for cached state and mailboxes, over all workers (default: 1GB, or what fits the container)',
  '--state-store <kind>': 'lmdb, or memory to fail rather than spill (default: lmdb)',
  '--mailbox-memory <size>': 'the part of --memory for mailboxes (default: a tenth)',
  '--buffer-timeout <time>': 'how long a record waits for its batch (default: 10ms)',
  '--checkpoint <interval>': 'the time between checkpoints, or off (default: 1s)',
  '--checkpoint-timeout <time>': 'when one counts as failed (default: 10m)',
  '--checkpoint-min-pause <time>': 'the least time between two (default: 0ms)',
  '--checkpoint-mode <mode>': 'exactly-once or at-least-once (default: exactly-once)',
  '--checkpoint-alignment <kind>': 'auto, aligned or unaligned (default: auto)',
  '--checkpoint-storage <place>': 'keep checkpoints in this folder or at s3://bucket/prefix, and not in --dir',
  '--checkpoint-compress': 'deflate checkpoint files',
  '--checkpoint-retain <count>': 'checkpoints to keep (default: 1)',
  '--checkpoint-tolerate <count>': 'failed checkpoints in a row to outlive (default: 0)',
  '--restarts <count>': 'restarts in a row before the job fails (default: 3)',
  '--on-throw <action>': 'restart, or reject a record that always throws (default: restart)',
  '--from <savepoint>': 'start from this savepoint, unless the job already has',
  '--from-checkpoint <number>': 'go back to a retained checkpoint, and repeat the output since',
  '--keep-time-open': 'close no window at the end of the input, so that a later run can go on',
  '--discard <id>': "drop the step's stored state where it no longer fits, once; may be repeated",
};

/** `only` names the flags to add, without their dashes. */
export function addRunFlags(command: Command, only?: readonly string[]): void {
  for (const [flag, help] of Object.entries(FLAGS)) {
    const option = new Option(flag, help);
    if (option.required) option.argParser((text, before) => checked(option, flagValue(option, text, before)));
    if (only?.includes(option.name()) ?? true) command.addOption(option);
  }
}

/** Turns what commander has parsed into the options of `start`. */
export function runOptionsOf(values: Readonly<Record<string, unknown>>): RunOptions {
  return Object.keys(FLAGS).reduce((options: RunOptions, flag) => {
    const option = new Option(flag);
    const value = values[option.attributeName()];
    return value === undefined ? options : withFlag(options, option, value);
  }, {});
}

function withFlag(options: RunOptions, option: Option, value: unknown): RunOptions {
  const name = option.attributeName();
  if (name === 'restarts') return { ...options, restart: { limit: value as number } };
  if (!name.startsWith('checkpoint')) return { ...options, [name]: value };
  const inner = name === 'checkpoint' ? 'every' : name.replace(/^checkpoint(.)/, (_, first) => first.toLowerCase());
  return { ...options, checkpoint: { ...(options.checkpoint as object), [inner]: value } };
}

function flagValue(option: Option, text: string, before: unknown): unknown {
  if (option.name() === 'discard') return collect(text, before as string[] | undefined);
  if (option.name() === 'checkpoint' && text === 'off') return false;
  return /<(?:count|number)>/.test(option.flags) && /^\d+$/.test(text) ? Number(text) : text;
}

function checked(option: Option, value: unknown): unknown {
  try {
    // Whether a size fits `memory` shows only once all the flags are known.
    settingsOf(withFlag({ memory: '1000000GB' }, option, value));
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    const hint = option.name() === 'checkpoint' ? ' For no checkpoint before the last, write off.' : '';
    throw new InvalidArgumentError(adviceIn(error) + hint);
  }
  return value;
}
