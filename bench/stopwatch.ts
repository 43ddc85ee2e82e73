export interface Cost {
  readonly seconds: number;
  /** Of all the process's threads. */
  readonly cpuSeconds: number;
}

/** The result gives what this process has taken since now. */
export function stopwatch(): () => Cost {
  const [startedAt, cpu] = [performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(cpu);
    return { seconds: (performance.now() - startedAt) / 1000, cpuSeconds: (user + system) / 1e6 };
  };
}
