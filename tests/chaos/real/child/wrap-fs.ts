/** Puts an observer around the calls of `node:fs` that read, write, sync, rename and remove, on this thread. */
import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';

export type Operation = 'read' | 'write' | 'sync' | 'rename' | 'remove';

/** Either hook may throw, which fails the call, or return the milliseconds by which to hold it up. */
export interface Observer {
  before(): number;
  after(): number;
  failed(error: unknown): void;
}

type Observe = (operation: Operation, path: string) => Observer | undefined;
type Method = (this: unknown, ...args: unknown[]) => unknown;
type Runner = (call: () => unknown, observer: Observer) => unknown;

const OPERATIONS: Record<string, Operation> = {
  read: 'read',
  readv: 'read',
  readFile: 'read',
  write: 'write',
  writev: 'write',
  writeFile: 'write',
  appendFile: 'write',
  sync: 'sync',
  datasync: 'sync',
  fsync: 'sync',
  fdatasync: 'sync',
  rename: 'rename',
  rm: 'remove',
  unlink: 'remove',
};

export function wrapFs(observe: Observe): void {
  const wrap = (owner: object, suffix: string, run: Runner, isHandle = false): void => {
    for (const [name, operation] of Object.entries(OPERATIONS)) {
      const original: Method | undefined = Reflect.get(owner, name + suffix);
      if (original === undefined) continue;
      Reflect.set(owner, name + suffix, function (this: FileHandle, ...args: unknown[]) {
        const observer = observe(operation, pathOf(isHandle ? this.fd : args[0]));
        return observer ? run(() => original.apply(this, args), observer) : original.apply(this, args);
      });
    }
  };
  wrap(fs, 'Sync', runBlocking);
  wrap(fs.promises, '', runAsync);

  const { open } = fs.promises;
  fs.promises.open = async (...args) => {
    const handle = await open(...args);
    wrap(handle, '', runAsync, true);
    return handle;
  };
  for (const name of ['fsync', 'fdatasync'] as const) {
    const original = fs[name];
    Reflect.set(fs, name, (fd: number, done: fs.NoParamCallback) => {
      const observer = observe('sync', pathOf(fd));
      if (observer === undefined) return original(fd, done);
      const call = () => new Promise<void>((pass, fail) => original(fd, (error) => (error ? fail(error) : pass())));
      runAsync(call, observer).then(() => done(null), done);
    });
  }
  syncBuiltinESMExports();
}

function pathOf(target: unknown): string {
  if (typeof target === 'string') return resolve(target);
  return typeof target === 'number' && target >= 0 ? fs.readlinkSync(`/proc/self/fd/${target}`) : '';
}

function runBlocking(call: () => unknown, observer: Observer): unknown {
  const block = (ms: number) => ms > 0 && Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  try {
    block(observer.before());
    const result = call();
    block(observer.after());
    return result;
  } catch (error) {
    observer.failed(error);
    throw error;
  }
}

async function runAsync(call: () => unknown, observer: Observer): Promise<unknown> {
  try {
    const beforeMs = observer.before();
    if (beforeMs > 0) await setTimeout(beforeMs);
    const result = await call();
    const afterMs = observer.after();
    if (afterMs > 0) await setTimeout(afterMs);
    return result;
  } catch (error) {
    observer.failed(error);
    throw error;
  }
}
