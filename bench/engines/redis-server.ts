import { freePorts, HOST } from '../../tests/connectors/services/ports.js';
import { JobProcess } from '../../tests/harness/job-process.js';
import { scratchFolder } from './scratch.js';

/** Runs `use` with the URL of a Redis of its own, which listens on loopback and saves nothing. */
export async function withRedis<T>(use: (url: string) => Promise<T>): Promise<T> {
  const [port] = await freePorts(1);
  const server = new JobProcess(['redis-server', '--bind', HOST, '--port', `${port}`, '--save', ''], {
    cwd: scratchFolder(),
  });
  try {
    await Promise.race([server.printed('stdout', 'Ready to accept connections'), server.succeeded('redis-server')]);
    return await use(`redis://${HOST}:${port}`);
  } finally {
    await server.kill();
  }
}
