/** A folder with the input of `jobs/shop.ts`, and the commands that run the job there. */
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { MAIN, rows } from '../../harness/child.js';
import { ENDS_WITH_PARENT, FLINK_HOME } from '../../harness/flink-cluster.js';
import { JobProcess } from '../../harness/job-process.js';
import { expectSameRows } from '../../harness/scene.js';
import { totals } from './jobs/totals.js';

export const SHOP_JOB = join(import.meta.dirname, 'jobs/shop.ts');
const SHOPS = 50;
const FOLDERS = ['revenue', 'paid', 'sessions', 'users'];

export function millrace(cwd: string, args: readonly string[], env: NodeJS.ProcessEnv = {}): JobProcess {
  const all = { NO_COLOR: '1', FORCE_COLOR: undefined, FLINK_HOME, ...env };
  return new JobProcess([...ENDS_WITH_PARENT, process.execPath, MAIN, ...args], { cwd, env: all });
}

/** The summary that `--json` prints last. */
export function summaryIn(stderr: string) {
  return JSON.parse(stderr.trim().split('\n').at(-1)!);
}

export class ShopSite {
  private constructor(
    readonly folder: string,
    readonly orders: number,
  ) {}

  /** Also runs the job embedded, for the output that all other runs are held to. */
  static async create(folder: string, orders: number): Promise<ShopSite> {
    const site = new ShopSite(folder, orders);
    const write = (name: string, header: string, length: number, row: (i: number) => unknown[]): void =>
      writeFileSync(join(folder, name), [header, ...Array.from({ length }, (_, i) => row(i)), ''].join('\n'));
    const at = (id: number): number => 1_700_000_000_000 + id * 10;
    const user = (id: number): number => (Math.imul(id, 0x9e3779b1) >>> 8) % 12_000;
    write('orders.csv', 'id,user,shop,cents,at', orders, (id) => [id, user(id), id % SHOPS, id % 997, at(id ^ 7)]);
    write('payments.csv', 'id,at', orders / 2, (i) => [i * 2, at(i * 2) + (i % 5) * 900 + 100]);
    write('shops.csv', 'shop,region', SHOPS, (shop) => [shop, `r${shop % 7}`]);
    site.allow(Infinity);
    await millrace(folder, ['run', SHOP_JOB, '--workers', '1', '--param', 'out=embedded']).succeeded();
    return site;
  }

  /** Lets the job read up to this share of the orders. */
  allow(share: number): void {
    writeFileSync(join(this.folder, 'gate.draft'), String(share * this.orders));
    renameSync(join(this.folder, 'gate.draft'), join(this.folder, 'gate'));
  }

  /** `name` is the folder of the output and, unless the flags give a storage, of the checkpoints. */
  start(command: 'run' | 'submit', name: string, flags: readonly string[], env?: NodeJS.ProcessEnv): JobProcess {
    const storage = flags.includes('--checkpoint-storage') ? [] : ['--dir', `${name}/state`];
    const args = [command, SHOP_JOB, '--param', `out=${name}`, '--checkpoint', '300ms', '--json', ...storage, ...flags];
    return millrace(this.folder, args, env);
  }

  async expectExact(name: string): Promise<void> {
    for (const folder of FOLDERS) expectSameRows(this.rowsIn(name, folder), this.rowsIn('embedded', folder));
    const table = await this.tableOf(name);
    expectSameRows(table, await this.tableOf('embedded'));
    expect(table.reduce((total, { orders }) => total + orders, 0)).toBe(this.orders);
  }

  /** The output files that a consumer can see. */
  committed(name: string): string[] {
    return FOLDERS.flatMap((folder) => this.filesIn(name, folder));
  }

  private filesIn(name: string, folder: string): string[] {
    const path = join(this.folder, name, folder);
    return readdirSync(path).flatMap((file) => (file.startsWith('.') ? [] : [join(path, file)]));
  }

  private rowsIn(name: string, folder: string): unknown[] {
    return this.filesIn(name, folder).flatMap((file) => rows(readFileSync(file, 'utf8')));
  }

  private async tableOf(name: string) {
    const found = [];
    for await (const row of totals(join(this.folder, name)).read()) found.push(row);
    return found;
  }
}
