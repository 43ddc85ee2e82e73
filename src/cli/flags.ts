/** The flags that stand for options of `start`. The engine judges their values, so the two cannot disagree. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { MillraceError } from '../base/errors.js';
import { type RunOptions, settingsOf } from '../runtime/settings/options.js';

interface Flag {
  readonly flag: string;
  readonly help: string;
  /** The option that it sets, or a record of options and the one within that. */
  readonly path: readonly [keyof RunOptions, string?];
  readonly read?: (text: string, before: unknown) => unknown;
  readonly hint?: string;
}

const count = (text: string): unknown => (/^\d+$/.test(text) ? Number(text) : text);

const FLAGS: readonly Flag[] = [
  {
    flag: '--dir <folder>',
    path: ['dir'],
    help: 'keep checkpoints here, and resume from them (default: temporary state)',
  },
  { flag: '--workers <count>', path: ['workers'], read: count, help: 'worker threads (default: one for each core)' },
  {
    flag: '--memory <size>',
    path: ['memory'],
    help: 'for cached state and mailboxes, over all workers (default: 1GB, or what fits the container)',
  },
  {
    flag: '--state-store <kind>',
    path: ['stateStore'],
    help: 'lmdb, or memory to fail rather than spill (default: lmdb)',
  },
  {
    flag: '--mailbox-memory <size>',
    path: ['mailboxMemory'],
    help: 'the part of --memory for mailboxes (default: a tenth)',
  },
  {
    flag: '--buffer-timeout <time>',
    path: ['bufferTimeout'],
    help: 'how long a record waits for its batch (default: 10ms)',
  },
  {
    flag: '--checkpoint <interval>',
    path: ['checkpoint', 'every'],
    read: (text) => (text === 'off' ? false : text),
    help: 'the time between checkpoints, or off (default: 1s)',
    hint: ' For no checkpoint before the last, write off.',
  },
  {
    flag: '--checkpoint-timeout <time>',
    path: ['checkpoint', 'timeout'],
    help: 'when one counts as failed (default: 10m)',
  },
  {
    flag: '--checkpoint-min-pause <time>',
    path: ['checkpoint', 'minPause'],
    help: 'the least time between two (default: 0ms)',
  },
  {
    flag: '--checkpoint-mode <mode>',
    path: ['checkpoint', 'mode'],
    help: 'exactly-once or at-least-once (default: exactly-once)',
  },
  {
    flag: '--checkpoint-alignment <kind>',
    path: ['checkpoint', 'alignment'],
    help: 'auto, aligned or unaligned (default: auto)',
  },
  {
    flag: '--checkpoint-storage <place>',
    path: ['checkpoint', 'storage'],
    help: 'keep checkpoints in this folder or at s3://bucket/prefix, and not in --dir',
  },
  { flag: '--checkpoint-compress', path: ['checkpoint', 'compress'], help: 'deflate checkpoint files' },
  {
    flag: '--checkpoint-retain <count>',
    path: ['checkpoint', 'retain'],
    read: count,
    help: 'checkpoints to keep (default: 1)',
  },
  {
    flag: '--checkpoint-tolerate <count>',
    path: ['checkpoint', 'tolerate'],
    read: count,
    help: 'failed checkpoints in a row to outlive (default: 0)',
  },
  {
    flag: '--restarts <count>',
    path: ['restart', 'limit'],
    read: count,
    help: 'restarts in a row before the job fails (default: 3)',
  },
  {
    flag: '--on-throw <action>',
    path: ['onThrow'],
    help: 'restart, or reject a record that always throws (default: restart)',
  },
  { flag: '--from <savepoint>', path: ['from'], help: 'start from this savepoint, unless the job already has' },
  {
    flag: '--from-checkpoint <number>',
    path: ['fromCheckpoint'],
    read: count,
    help: 'go back to a retained checkpoint, and repeat the output since',
  },
  {
    flag: '--keep-time-open',
    path: ['keepTimeOpen'],
    help: 'close no window at the end of the input, so that a later run can go on',
  },
  {
    flag: '--discard <id>',
    path: ['discard'],
    read: (text, before = []) => [...(before as string[]), text],
    help: "drop the step's stored state where it no longer fits, once; may be repeated",
  },
];

export function addRunFlags(command: Command, only?: readonly (keyof RunOptions)[]): void {
  for (const flag of FLAGS.filter(({ path }) => only?.includes(path[0]) ?? true)) {
    const option = new Option(flag.flag, flag.help);
    command.addOption(option.required ? option.argParser((text, before) => checked(flag, text, before)) : option);
  }
}

/** From what commander has parsed. */
export function runOptionsOf(values: Readonly<Record<string, unknown>>): RunOptions {
  const options: Record<string, unknown> = {};
  for (const flag of FLAGS) {
    const value = values[new Option(flag.flag).attributeName()];
    if (value !== undefined) put(options, flag, value);
  }
  return options;
}

function put(options: Record<string, unknown>, { path: [name, inner] }: Flag, value: unknown): RunOptions {
  options[name] = inner === undefined ? value : { ...(options[name] as object), [inner]: value };
  return options;
}

function checked(flag: Flag, text: string, before: unknown): unknown {
  const value = flag.read === undefined ? text : flag.read(text, before);
  try {
    // Whether a size fits `memory` shows only once all the flags are known.
    settingsOf(put({ memory: '1000000GB' }, flag, value));
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    // Commander names the flag and its value, so only the engine's advice is wanted.
    throw new InvalidArgumentError(error.problem.replace(/^`\w+` is .*?\. (?=[A-Z])/, '') + (flag.hint ?? ''));
  }
  return value;
}
