import { timerDelay } from '../duration.js';
import { MillraceError, placed } from '../errors.js';
import { unlessAborted } from './abort.js';

/** In an error message, `action` follows "could not". */
export type HostedCall = <T>(action: string, work: () => Promise<T>, isLimited?: boolean) => Promise<T>;

/**
 * Calls an object of the user's on the main thread. No call keeps another thread waiting once `signal` aborts, or for
 * more than `limitMs`, which is what ends a recovery that hangs.
 */
export function hostedCalls(subject: string, signal: AbortSignal, limitMs: number): HostedCall {
  return async (action, work, isLimited = true) => {
    let timer: NodeJS.Timeout | undefined;
    try {
      signal.throwIfAborted();
      const overdue = new Promise<never>((_, reject) => {
        const giveUp = (): void => reject(new DOMException(`No answer came in ${limitMs} ms.`, 'TimeoutError'));
        if (isLimited) timer = setTimeout(giveUp, timerDelay(limitMs));
      });
      return await unlessAborted(Promise.race([work(), overdue]), signal);
    } catch (cause) {
      throw new MillraceError(`${subject} could not ${action}. ${placed(cause, {}).problem}`, {}, { cause });
    } finally {
      clearTimeout(timer);
    }
  };
}
