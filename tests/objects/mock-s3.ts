/** A loopback server that gives scripted answers, for the faults that a real service does not have on demand. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface Seen {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export type Answer = (response: ServerResponse, seen: Seen) => void;

export const KEYS = { accessKeyId: 'dummy-id', secretAccessKey: 'dummy-secret', sessionToken: 'dummy-token/+=' };

export function reply(status: number, body = '', headers = {}): Answer {
  return (response) => response.writeHead(status, headers).end(body);
}

export function fault(status: number, code: string, message = 'As scripted.'): Answer {
  return reply(status, `<?xml version="1.0"?>\n<Error><Code>${code}</Code><Message>${message}</Message></Error>`);
}

export const hangUp: Answer = (response) => response.destroy();
export const stall: Answer = () => {};

/** The last answer is given to all later requests. */
export async function mockS3(...answers: Answer[]) {
  const seen: Seen[] = [];
  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    buffer(request).then(
      (body) => {
        seen.push({ method: request.method!, url: request.url!, headers: request.headers, body: body.toString() });
        answers[Math.min(seen.length, answers.length) - 1]!(response, seen.at(-1)!);
      },
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { seen, server, s3: { endpoint, region: 'dummy-region', ...KEYS } };
}
