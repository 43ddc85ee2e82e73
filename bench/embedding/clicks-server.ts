/** How to start examples/clicks-server.ts in a process of its own, and to click on it. */
import { type Agent, get } from 'node:http';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { fileURLToPath, pathToFileURL } from 'node:url';

export interface Answer {
  readonly status: number;
  readonly clicks: number;
}

/** With these, the system picks a free port, and the server writes it to standard error. */
export const SERVER_ENV = { PORT: '0' };

/** For Node. Run it outside the repository, whose tsconfig.json would have tsx load src/ in place of the package. */
export function serverArguments(...preloads: URL[]): string[] {
  const tsx = pathToFileURL(createRequire(import.meta.url).resolve('tsx'));
  const imports = [tsx, new URL('report-port.js', import.meta.url), ...preloads];
  const server = fileURLToPath(new URL('../../examples/clicks-server.ts', import.meta.url));
  return [...imports.flatMap(({ href }) => ['--import', href]), server];
}

/** Rejects if the connection ends before the whole answer has come. */
export function click(agent: Agent, port: number, page: string): Promise<Answer> {
  return new Promise((resolve, reject) => {
    get({ agent, host: '127.0.0.1', port, path: page }, (response) => {
      text(response).then((body) => resolve({ status: response.statusCode!, clicks: Number(body) }), reject);
    }).on('error', reject);
  });
}
