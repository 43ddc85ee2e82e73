/** Control calls between threads. */
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { type Endpoint, expose, type Remote, wrap } from 'comlink';
import { type ErrorPlace, MillraceError, placed, show } from '../../base/errors.js';

/** An error as plain data. Cloning one would lose its class, its place and its cause's `code`. */
export interface SentError {
  readonly problem: string;
  readonly place: ErrorPlace;
  readonly cause:
    | { name: string; message: string; stack: string | undefined; code: string | undefined }
    | string
    | undefined;
}

export type Outcome<T> = { readonly value: T } | { readonly error: SentError };

export function sendError(error: unknown): SentError {
  const { problem, place, cause } = placed(error, {});
  if (!(cause instanceof Error)) return { problem, place, cause: cause === undefined ? cause : show(cause) };
  const { name, message, stack, code } = cause as NodeJS.ErrnoException;
  return { problem, place, cause: { name, message, stack, code: typeof code === 'string' ? code : undefined } };
}

export function receiveError({ problem, place, cause }: SentError): MillraceError {
  if (typeof cause === 'string') return new MillraceError(problem, place, { cause });
  return new MillraceError(problem, place, cause && { cause: Object.assign(new Error(cause.message), cause) });
}

/** The methods of `Service`, as another thread calls them. */
export type Calls<Service> = {
  [Name in keyof Service]: Service[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

interface Dispatcher {
  call(name: string, ...args: unknown[]): Promise<Outcome<unknown>>;
}

/**
 * Answers calls on `port` until it closes. A listening port also keeps the thread alive while it sleeps. A method that
 * `service` lacks is called on what `delegate` returns. Returns the set of the calls that are in progress.
 */
export function serve(
  service: object,
  port: MessagePort,
  delegate?: () => object | undefined,
): ReadonlySet<Promise<unknown>> {
  const inProgress = new Set<Promise<unknown>>();
  const dispatcher: Dispatcher = {
    call(name, ...args) {
      const outcome = outcomeOf(name in service ? service : delegate?.(), name, args);
      inProgress.add(outcome);
      void outcome.then(() => inProgress.delete(outcome));
      return outcome;
    },
  };
  expose(dispatcher, port as unknown as Endpoint);
  return inProgress;
}

export function resultOf<T>(outcome: Outcome<T>): T {
  if ('error' in outcome) throw receiveError(outcome.error);
  return outcome.value;
}

export async function outcomeOf(service: unknown, name: string, args: unknown[]): Promise<Outcome<unknown>> {
  try {
    return { value: await (service as Record<string, (...args: unknown[]) => unknown>)[name]!(...args) };
  } catch (error) {
    return { error: sendError(error) };
  }
}

/** One end of a channel whose caller blocks its thread until the answer comes. */
export interface BlockingPort {
  readonly port: MessagePort;
  /** Shared by both ends. It is 1 while an answer waits in the port. */
  readonly isAnswered: Int32Array;
}

export function serveBlocking(service: object, { port, isAnswered }: BlockingPort): void {
  port.on('message', async ([name, args]: [string, unknown[]]) => {
    port.postMessage(await outcomeOf(service, name, args));
    Atomics.store(isAnswered, 0, 1);
    Atomics.notify(isAnswered, 0);
  });
}

/** The service must answer or fail in time by itself. Terminating the caller's thread ends the wait. */
export function callBlocking<Result>({ port, isAnswered }: BlockingPort, name: string, ...args: unknown[]): Result {
  port.postMessage([name, args]);
  while (Atomics.exchange(isAnswered, 0, 0) === 0) Atomics.wait(isAnswered, 0, 0);
  return resultOf<Result>(receiveMessageOnPort(port)!.message);
}

/** A call to a thread that has died never settles, so callers race these against that death. */
export function connect<Service>(port: MessagePort): Calls<Service> {
  const remote: Remote<Dispatcher> = wrap(port as unknown as Endpoint);
  return callsThrough(async (name, args) => resultOf(await remote.call(name, ...args)));
}

/** An object whose every method is `call`, with that method's name. */
export function callsThrough<Service>(call: (name: string, args: unknown[]) => Promise<unknown>): Calls<Service> {
  const method =
    (name: string) =>
    (...args: unknown[]) =>
      call(name, args);
  // Without a `then`, so that a promise can resolve to it.
  const get = (_: object, name: string): unknown => (name === 'then' ? undefined : method(name));
  return new Proxy({}, { get, has: () => true }) as Calls<Service>;
}
