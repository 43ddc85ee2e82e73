/** Linux's control groups, which hold a container's limits. */
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export interface ControlGroup {
  readonly version: 1 | 2;
  /** The text of one of its files, or nothing if it has no such file. */
  read(name: string): string;
}

/**
 * The groups that may limit this process's use of a resource. A limit may be set on any ancestor of its own group, and a
 * container may see its own group as the root. `root` is that of the file system.
 */
export function controlGroups(controller: 'cpu' | 'memory', root: string): ControlGroup[] {
  const read = (path: string): string => {
    try {
      return readFileSync(join(root, path), 'utf8');
    } catch {
      return ''; // not Linux, or no such control group
    }
  };
  return [...read('proc/self/cgroup').matchAll(/^\d+:([^:]*):(\/.*)$/gm)].flatMap(([, controllers, group]) => {
    const version = controllers === '' ? 2 : 1;
    if (version === 1 && !controllers!.split(',').includes(controller)) return [];
    const mount = join('sys/fs/cgroup', version === 2 ? '' : controller);
    return withAncestors(group!).map(
      (path): ControlGroup => ({ version, read: (name) => read(join(mount, path, name)) }),
    );
  });
}

function withAncestors(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...withAncestors(dirname(path))];
}
