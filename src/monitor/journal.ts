import { MillraceError } from '../base/errors.js';
import type { Diagnosis } from './types.js';

/** `console` is one, and so are the loggers of pino and winston. Each call gets one line of text. */
export interface Logger {
  /** Each checkpoint. */
  debug(message: string): void;
  /** The start, the end, savepoints, and a diagnosis that no longer holds. */
  info(message: string): void;
  /** Warnings, restarts and diagnoses. */
  warn(message: string): void;
  /** The failure that ends the job. */
  error(message: string): void;
}

const LEVELS = ['debug', 'info', 'warn', 'error'] as const;

export function checkLogger(logger: Logger | undefined): Logger | undefined {
  const missing = logger === undefined ? undefined : LEVELS.find((level) => typeof logger?.[level] !== 'function');
  if (missing === undefined) return logger;
  throw new MillraceError(
    `\`logger\` has no \`${missing}\`. Give it an object with ${LEVELS.join(', ')}, such as console.`,
  );
}

/** A diagnosis that comes and goes is logged only this often. */
const REPEAT_MS = 600_000;

const LOGGED_ANYWAY: readonly Diagnosis['kind'][] = ['restarting', 'failing-checkpoints'];

/** Tells the user's logger, if there is one, what happens to the job. */
export class Journal {
  /** By kind and step, of which a job has few. */
  private readonly logged = new Map<string, { readonly at: number; holds: boolean }>();

  constructor(private readonly logger: Logger | undefined) {}

  /** Users' keys and records are in messages, and must not be able to forge a line or command a terminal. */
  log(level: keyof Logger, message: string): void {
    try {
      const line = message.replace(/[\p{Cc}\u2028\u2029]+ */gu, ' ');
      Promise.resolve(this.logger?.[level](line)).catch(() => {});
    } catch {
      // A job does not fail because its log does.
    }
  }

  noteDiagnoses(diagnoses: readonly Diagnosis[]): void {
    const at = performance.now();
    const current = new Map(
      diagnoses
        .filter(({ kind }) => !LOGGED_ANYWAY.includes(kind))
        .map((each) => [`${each.kind}${each.step === undefined ? '' : ` (${each.step})`}`, each]),
    );
    for (const [name, known] of this.logged) {
      if (known.holds && !current.has(name)) this.log('info', `No longer found: ${name}.`);
      known.holds &&= current.has(name);
    }
    for (const [name, { problem, remedy }] of current) {
      const known = this.logged.get(name);
      if (known !== undefined && (known.holds || at - known.at < REPEAT_MS)) continue;
      this.logged.set(name, { at, holds: true });
      this.log('warn', `${problem} ${remedy}`);
    }
  }
}
