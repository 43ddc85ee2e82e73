import { closeSync, fsync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cannotWrite, syncFolder } from '../../../base/disk.js';
import type { ConnectorContext } from '../../../contracts/connector.js';
import { hiddenPrefix, inFolder, randomId } from './folder.js';

/** What one worker writes between two barriers. The file exists only once there is something in it. */
export class HiddenFile {
  private current: { readonly fd: number; readonly hidden: string; readonly id: string } | undefined;

  constructor(
    private readonly dir: string,
    private readonly context: ConnectorContext,
  ) {}

  append(content: string | Uint8Array): void {
    try {
      if (this.current === undefined) {
        const id = randomId();
        const hidden = `${hiddenPrefix(this.context)}${id}.pending`;
        this.current = { fd: openSync(join(this.dir, hidden), 'wx'), hidden, id };
      }
      writeFileSync(this.current.fd, content);
    } catch (error) {
      throw cannotWrite('results', this.dir, error);
    }
  }

  /** Makes the file durable. What is appended after this goes to another. */
  seal(): Promise<{ hidden: string; id: string } | undefined> {
    return inFolder(this.dir, async () => {
      if (this.current === undefined) return undefined;
      const { fd, hidden, id } = this.current;
      await promisify(fsync)(fd);
      await syncFolder(this.dir);
      this.current = undefined;
      closeSync(fd);
      return { hidden, id };
    });
  }

  discard(): void {
    if (this.current === undefined) return;
    const { fd, hidden } = this.current;
    this.current = undefined;
    closeSync(fd);
    rmSync(join(this.dir, hidden), { force: true });
  }
}
