/**
 * Is preloaded in each thread. The rewrite of a checkpoint's manifest stalls once its file is open, for longer than the
 * two seconds that the main thread waits. It leaves the file `stalled` in the working folder.
 */
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const { setTimeout: sleep } = require('node:timers/promises');

const STALL_MS = 3500;
const { open } = fs.promises;

fs.promises.open = async (path, ...rest) => {
  const handle = await open(path, ...rest);
  const [, manifest, checkpoint] = /^(.*?(\d+)\.manifest)\.unfinished$/.exec(path) ?? [];
  if (checkpoint > 0 && fs.existsSync(manifest)) {
    fs.writeFileSync('stalled', '');
    await sleep(STALL_MS);
  }
  return handle;
};
syncBuiltinESMExports();
