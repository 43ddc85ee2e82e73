import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { start } from 'millrace';
import { expect, test } from 'vitest';
import { folderWith } from '../../../harness/child.js';
import kinds, { tablesIn } from '../jobs/kinds.js';
import { all, writeTo } from '../support.js';
import { expectSoundIndex, range } from './support.js';

test('lookups and a kept table go on through a rescale, and the kept table is written anew once it is lost', async () => {
  const root = folderWith();
  const { items, notes, found } = tablesIn(root);
  const pricesOf = (id: number, round: number) => new Map([['EUR', BigInt(100 * id + round)]]);
  for (const [round, workers] of [2, 3, 1].entries()) {
    const ids = range(0, 60 + 10 * round);
    await writeTo(
      items,
      ids.map((id) => ({ id, prices: pricesOf(id, round) })),
    );
    await writeTo(
      notes,
      range(0, 80).map((id) => ({ id, note: `${id} ${round}` })),
    );
    writeFileSync(join(root, `asks-${round}.jsonl`), ids.map((id) => `{"id":${id}}\n`).join(''));
    if (round === 2) rmSync(join(root, 'found'), { recursive: true });
    await (await start(kinds, { params: { root }, dir: join(root, 'state'), workers, restart: false })).done;
    expect((await all(found.read())).sort((a, b) => a.id - b.id)).toEqual(
      ids.map((id) => ({ id, prices: pricesOf(id, round), notes: range(0, round + 1).map((each) => `${id} ${each}`) })),
    );
    await expectSoundIndex(found);
  }
});
