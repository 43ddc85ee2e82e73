import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stdout } from '../../../src/connectors/stdout/index.js';
import { context } from '../drive.js';

async function blockedWrite(signal: AbortSignal) {
  const spy = vi.spyOn(process.stdout, 'write').mockReturnValue(false);
  onTestFinished(() => spy.mockRestore());
  const writer = await stdout().open(context({ signal }));
  const written = Promise.resolve(writer.write([{ a: 1 }, 2n]));
  const [text, finish] = spy.mock.calls[0] as unknown as [string, (error?: Error) => void];
  return { written, text, finish };
}

test('a write is one chunk, and is pending until the chunk is taken', async () => {
  const { written, text, finish } = await blockedWrite(context().signal);
  expect(text).toBe('{"a":1}\n2\n');
  expect(await Promise.race([written, setImmediate('pending')])).toBe('pending');
  finish();
  await expect(written).resolves.toBeUndefined();
});

test('a write fails if the output does', async () => {
  const { written, finish } = await blockedWrite(context().signal);
  finish(new Error('EPIPE'));
  await expect(written).rejects.toThrow('EPIPE');
});

test('a pending write gives up when the job stops', async () => {
  const controller = new AbortController();
  const { written } = await blockedWrite(controller.signal);
  controller.abort(new Error('stopped'));
  await expect(written).rejects.toThrow('stopped');
});
