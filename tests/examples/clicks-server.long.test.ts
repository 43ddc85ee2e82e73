import { readdirSync } from 'node:fs';
import { Agent } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { click, SERVER_ENV, serverArguments } from '../../bench/embedding/clicks-server.js';
import { Child, folderWith, lines } from '../harness/child.js';
import { until } from '../harness/scene.js';
import { range } from '../runtime/recovery/runs.js';

const CLIENTS = 16;
const ANSWERS_PER_RUN = 100;
const SHARED_PAGE = '/shared';

/** What the clients know about each page. Its true count lies between the two figures. */
class Ledger {
  readonly pages = new Map<string, { answered: number; sent: number }>();
  answered = 0;
  unanswered = 0;

  /** Most pages get one click, so that a click which is lost cannot hide behind one which is repeated. */
  nextPage(client: number): string {
    return client % 4 === 0 ? SHARED_PAGE : `/${this.pages.size}`;
  }

  /** Reports whether the click was answered. */
  async click({ agent, port, isSignalled }: Server, name: string): Promise<boolean> {
    const page = this.pages.get(name) ?? { answered: 0, sent: 0 };
    this.pages.set(name, page);
    const withThisClick = page.answered + 1;
    page.sent++;
    const answer = await click(agent, port, name).catch((error: unknown) => {
      if (!isSignalled()) throw error;
      this.unanswered++;
    });
    if (answer === undefined) return false;
    expect(answer.status).toBe(200);
    expect(answer.clicks, name).toBeGreaterThanOrEqual(withThisClick);
    expect(answer.clicks, name).toBeLessThanOrEqual(page.sent);
    page.answered++;
    this.answered++;
    return true;
  }
}

interface Server {
  readonly child: Child;
  readonly port: number;
  readonly agent: Agent;
  isSignalled(): boolean;
}

async function serverIn(root: string): Promise<Server> {
  const child = new Child(root, [process.execPath, ...serverArguments()], SERVER_ENV);
  await child.printed('stderr', '\n');
  expect(child.stderr).toMatch(/^{"port":\d+}\n$/);
  const agent = new Agent({ keepAlive: true, maxSockets: CLIENTS });
  return { child, port: JSON.parse(child.stderr).port, agent, isSignalled: () => child.process.killed };
}

function newestCheckpoint(root: string): number {
  const names = readdirSync(join(root, 'data/clicks/checkpoints'));
  return Math.max(0, ...names.map((name) => Number(/^(\d+)\.manifest$/.exec(name)?.[1] ?? 0)));
}

/** Sends the signal while every client has a request under way, and gives the exit code. They go on until it refuses. */
async function loadUntil(signal: NodeJS.Signals, server: Server, ledger: Ledger, isDue: () => Promise<void>) {
  const clients = Promise.all(
    range(CLIENTS).map(async (client) => {
      while (await ledger.click(server, ledger.nextPage(client)));
    }),
  );
  await Promise.race([clients, isDue()]).finally(() => server.child.process.kill(signal));
  await clients;
  server.agent.destroy();
  return server.child.ended;
}

test('killed again and again under load, the server counts each answered click once, and no other twice', async () => {
  const root = folderWith();
  const ledger = new Ledger();
  const someAnswers = (): Promise<void> => {
    const enough = ledger.answered + ANSWERS_PER_RUN;
    return until(() => ledger.answered >= enough);
  };
  /** Then some clicks are in the checkpoint, and others only in the input's log. */
  const aCheckpointBetweenAnswers = async (): Promise<void> => {
    await someAnswers();
    const before = newestCheckpoint(root);
    await until(() => newestCheckpoint(root) > before);
    await someAnswers();
  };

  for (const isDue of [someAnswers, aCheckpointBetweenAnswers, someAnswers, aCheckpointBetweenAnswers]) {
    expect(await loadUntil('SIGKILL', await serverIn(root), ledger, isDue)).toMatchObject({ code: null });
  }
  expect(ledger.unanswered).toBeGreaterThan(0);

  const stopped = await loadUntil('SIGTERM', await serverIn(root), ledger, someAnswers);
  expect({ code: stopped.code, errors: lines(stopped.stderr).slice(1) }).toEqual({ code: 0, errors: [] });

  // The server tells a count only in answer to one more click.
  const last = await serverIn(root);
  await Promise.all([...ledger.pages.keys()].map((page) => ledger.click(last, page)));
  last.child.process.kill('SIGTERM');
  expect(await last.child.ended).toMatchObject({ code: 0 });
});
