/** Runs the command under a pseudo-terminal, which `script` provides. */
import { expect, test } from 'vitest';
import { Child, folderWith, MAIN } from '../harness/child.js';

/** Gives a record every 30 ms until it is stopped. With the param `size`, it claims to be half read. */
const TRICKLE = `
import { setTimeout } from 'node:timers/promises';
import { job, stdout } from 'millrace';
export default job(import.meta.url, (flow, { size }) => {
  async function* read(_split, _from, { signal }) {
    for (let n = 0; ; n++) {
      yield { records: [{ n }], position: n, pending: size && size / 2 };
      await setTimeout(30, undefined, { signal });
    }
  }
  flow.from('in', { splits: () => ['only'], size: () => size, read }).to('out', stdout());
});
`;
const ERASE_LINE = '\r\x1b[K';

function inTerminal(rest: string): Child {
  // Without `noflsh`, Ctrl-C makes the terminal drop the output that is still on its way.
  const line = `stty noflsh && exec "$NODE" "$MAIN" run job.ts --workers 1 ${rest}`;
  const command =
    process.platform === 'linux'
      ? ['script', '-qefc', line, '/dev/null']
      : ['script', '-q', '/dev/null', 'sh', '-c', line];
  const env = { NODE: process.execPath, MAIN, TERM: 'xterm', SHELL: '/bin/sh' };
  return new Child(folderWith({ 'job.ts': TRICKLE }), command, env);
}

/** The lines that stay on the screen, without the terminal's echo of Ctrl-C. */
function screenOf(output: string): string[] {
  return output.split('\r\n').map((line) => line.split(ERASE_LINE).at(-1)!.replace('^C', ''));
}

test('the bar shows the percentage between results, and leaves nothing on the screen', async () => {
  const child = inTerminal('--param size=10');
  await child.printed('stdout', '██████░░░░░░ 50% ');
  await child.printed('stdout', '{"n":20}');
  child.process.stdin.write('\x03');
  const { code, stdout } = await child.ended;
  const screen = screenOf(stdout);
  const results = screen.filter((line) => line.includes('"n"'));
  expect(results).toEqual(results.map((_, n) => `{"n":${n}}`));
  expect(screen.filter((line) => !line.includes('"n"'))).toEqual([
    expect.stringMatching(/^Stopping at a last checkpoint/),
    expect.stringMatching(/^Stopped after/),
    expect.stringMatching(/^\d+ records in, \d+ out, 0 rejected\.$/),
    expect.stringMatching(/^Its state was temporary/),
    '',
  ]);
  expect(code).toBe(0);
});

test('without a known size, the bar shows counts and a rate', async () => {
  const child = inTerminal('> results.jsonl');
  await child.printed('stdout', 'records in');
  child.process.stdin.write('\x03');
  const { stdout } = await child.ended;
  expect(stdout.split(ERASE_LINE)[1]).toMatch(/^\d+ records? in, \d+ out, 0 rejected, \d+\/s/);
  expect(stdout).not.toContain('"n"');
});
