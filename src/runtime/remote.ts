/**
 * How the command line reaches the job that runs in a folder: a local socket, named in a file that only the job's user
 * can read, with a token. The socket is not in the folder, where its path could be too long and would trouble copies.
 */
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Latch } from '../base/async/latch.js';
import { MillraceError, placed } from '../base/errors.js';
import { decodeValue, encodeValue } from '../data/stored/value.js';
import type { Status } from '../monitor/types.js';

export interface RemoteJob {
  status(): Status;
  savepoint(path: string): Promise<void>;
  readonly ended: Latch;
}

interface Note {
  readonly version: number;
  readonly address: string;
  readonly token: string;
}

interface Request {
  readonly token: string;
  readonly method: 'status' | 'savepoint';
  readonly path?: string;
  /** The answer is held back for this long, unless the job ends first. */
  readonly waitMs?: number;
}

type Reply = { readonly value: unknown } | { readonly problem: string };

const NOTE = 'millrace-running';
const VERSION = 1;
const MAX_REQUEST_BYTES = 64 * 1024;
const MAX_CONNECTIONS = 32;
const PATIENCE_MS = 10_000;

/** Resolves with what ends it. The caller holds the folder until then. */
export async function serveRemote(dir: string, job: RemoteJob): Promise<() => Promise<void>> {
  const note: Note = { version: VERSION, address: newAddress(), token: randomBytes(16).toString('hex') };
  const sockets = new Set<Socket>();
  const answering = new Set<Promise<void>>();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const chunks: Buffer[] = [];
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket)).on('error', () => {});
    socket.setTimeout(PATIENCE_MS, () => socket.destroy());
    socket.on('data', (chunk) => (socket.bytesRead > MAX_REQUEST_BYTES ? socket.destroy() : chunks.push(chunk)));
    socket.on('end', () => {
      socket.setTimeout(0);
      const answer = replyTo(Buffer.concat(chunks), note, job).then((reply) => {
        socket.setTimeout(PATIENCE_MS).end(Buffer.from(encodeValue(reply)));
        answering.delete(answer);
      });
      answering.add(answer);
    });
  });
  server.maxConnections = MAX_CONNECTIONS;
  const close = async (): Promise<void> => {
    const closed = new Promise((resolve) => server.close(resolve));
    await Promise.all(answering);
    for (const socket of sockets) socket.destroy();
    await Promise.allSettled([closed, rm(join(dir, NOTE), { force: true })]);
  };
  try {
    // Without `exclusive`, a worker of a cluster would ask its primary to listen.
    await once(server.listen({ path: note.address, exclusive: true }).unref(), 'listening');
    server.on('error', () => {});
    await writeFile(join(dir, NOTE), JSON.stringify(note), { mode: 0o600 });
  } catch (error) {
    await close();
    throw error;
  }
  return close;
}

export async function isRunningIn(dir: string): Promise<boolean> {
  return reach(dir).then(
    ({ socket }) => Boolean(socket.destroy()),
    () => false,
  );
}

/** On Linux and Windows it is no file, and goes with the process. At full length, all versions of Node read it alike. */
function newAddress(): string {
  const name = `millrace-${randomBytes(12).toString('hex')}`;
  if (process.platform === 'linux') return `\0${name}`.padEnd(108, '-');
  return process.platform === 'win32' ? `\\\\?\\pipe\\${name}` : join(tmpdir(), name);
}

async function replyTo(bytes: Buffer, note: Note, job: RemoteJob): Promise<Reply> {
  try {
    const { token, method, path, waitMs } = JSON.parse(bytes.toString()) as Request;
    if (!timingSafeEqual(Buffer.from(token), Buffer.from(note.token))) return { problem: 'The token is wrong.' };
    if (waitMs !== undefined) await job.ended.wait(waitMs);
    return { value: method === 'savepoint' ? await job.savepoint(path!) : job.status() };
  } catch (error) {
    return { problem: placed(error, {}).problem };
  }
}

async function reach(dir: string): Promise<{ socket: Socket; token: string }> {
  const { address, token } = await readNote(dir);
  const socket = connect({ path: address });
  await once(socket, 'connect').catch(() => Promise.reject(notRunning(dir)));
  return { socket, token };
}

export async function callJob<Result>(dir: string, request: Omit<Request, 'token'>): Promise<Result> {
  const { socket, token } = await reach(dir);
  if (request.method === 'status') socket.setTimeout(PATIENCE_MS, () => socket.destroy());
  const bytes = await buffer(socket.end(JSON.stringify({ ...request, token }))).catch(() => Buffer.alloc(0));
  if (bytes.length === 0) {
    throw new MillraceError(
      `The job in ${dir} did not answer. It has just ended, or the program that runs it is busy. Try again.`,
    );
  }
  const reply = decodeValue(bytes) as Reply;
  if ('problem' in reply) throw new MillraceError(reply.problem);
  return reply.value as Result;
}

async function readNote(dir: string): Promise<Note> {
  let note: Note;
  try {
    note = JSON.parse(await readFile(join(dir, NOTE), 'utf8'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EACCES') throw notRunning(dir);
    throw new MillraceError(`The job in ${dir} belongs to another user. Run this command as that one.`);
  }
  if (note.version === VERSION) return note;
  throw new MillraceError(`The job in ${dir} runs another version of Millrace. Use the \`millrace\` of that version.`);
}

function notRunning(dir: string): MillraceError {
  return new MillraceError(
    `No job is running in ${dir}, or it is still restoring its state. Give the folder that the job has as \`--dir\`, ` +
      'on its own machine and in its container. `millrace state` reads the folder of a job that has stopped.',
  );
}
