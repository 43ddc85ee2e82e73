/** All hooks share one listener, since Node warns of a leak at the eleventh. */
const hooks = new Set<() => void>();

function runHooks(): void {
  for (const hook of hooks) hook();
}

/** Calls `hook` when the process exits. Returns the function that cancels that. */
export function atExit(hook: () => void): () => void {
  if (hooks.size === 0) process.on('exit', runHooks);
  hooks.add(hook);
  return () => {
    if (hooks.delete(hook) && hooks.size === 0) process.off('exit', runHooks);
  };
}
