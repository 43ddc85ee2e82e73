import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { caseless } from '../../../formats/cells/hive.js';
import { unlessMissing } from './folder.js';

/**
 * Keeps `shop=a` and `shop=A` apart where file names ignore case: the value that comes second is spelled in escapes.
 * It does so on every system, so that the folders can be copied to any other. An instance serves one commit.
 */
export class PartitionFolders {
  /** For each folder, the names in it by their lower case. */
  private readonly listings = new Map<string, Map<string, string>>();

  constructor(private readonly dir: string) {}

  async pathOf(partition: string): Promise<string> {
    let path = '';
    for (const name of partition === '' ? [] : partition.split('/')) {
      const listing = await this.listingOf(path);
      const taken = listing.get(name.toLowerCase()) ?? name;
      listing.set(name.toLowerCase(), taken);
      path = join(path, taken === name ? name : caseless(name));
    }
    return path;
  }

  private async listingOf(path: string): Promise<Map<string, string>> {
    if (!this.listings.has(path)) {
      const names = (await unlessMissing(readdir(join(this.dir, path)))) ?? [];
      this.listings.set(path, new Map(names.map((name) => [name.toLowerCase(), name])));
    }
    return this.listings.get(path)!;
  }
}
