import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

export function launch(): Promise<Browser> {
  const onPath = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (executablePath === undefined) {
    throw new Error(
      'Chromium is not on the PATH. Install it (`apt-get install chromium`), or set CHROMIUM to its path.',
    );
  }
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}
