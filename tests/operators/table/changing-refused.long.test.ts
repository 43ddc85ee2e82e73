import { expect, test } from 'vitest';
import { Changing, START } from './changing.js';
import edited, { EDITS, type Params, type Visit } from './jobs/edited.js';

const visitsBy = (...users: number[]): Visit[] => users.map((user) => ({ page: 'home', user, at: START + user }));

async function afterFirstRun(): Promise<Changing<Params>> {
  const scene = new Changing(edited, {});
  await scene.run({ workers: 1 }, {}, { writes: visitsBy(1, 2, 3) });
  scene.feed.push(visitsBy(3, 4));
  return scene;
}

test("an edit that would misread state is refused under the user's own id, and the state is kept", async () => {
  const scene = await afterFirstRun();
  scene.feed.end();
  for (const [edit, step] of Object.entries(EDITS)) {
    const { message, place } = await scene.failure({ workers: 1 }, { edit: edit as Params['edit'] });
    expect({ edit, step: place.step }).toEqual({ edit, step });
    expect(message).toContain(`\`discard: ['${step}']\``);
  }
  await scene.finish({ workers: 1 });
  expect(scene.rows()).toMatchObject([{ users: 4, times: 4 }]);
});

test.each([
  ["a group's aggregate", { n: 5, last: START + 5 }],
  ["a group's field", { n: 3, last: 5 }],
] as const)('after an edit of %s, the group is built again', async (edit, row) => {
  const scene = new Changing<Params>(edited, {});
  await scene.run({ workers: 1 }, {}, { writes: visitsBy(1, 4) });
  const { tables, warnings } = await scene.run({ workers: 1 }, { edit }, { writes: visitsBy(4, 5) });
  expect(tables.groups).toEqual([{ page: 'home', ...row }]);
  expect(warnings).toEqual([expect.stringMatching(/^pages: It is built again/)]);
});

test('a distinct under a new name starts empty, and the others keep their members', async () => {
  const scene = await afterFirstRun();
  scene.feed.end();
  await scene.finish({ workers: 1 }, { edit: 'distinct renamed' });
  expect(scene.rows()).toMatchObject([{ people: 2, times: 4, _partial: ['people'] }]);
});

test('discarding a window with distinct drops its members too, and says so once', async () => {
  const scene = await afterFirstRun();
  scene.feed.end();
  const { warnings } = await scene.finish({ workers: 2, discard: ['users'] }, { edit: 'window with distinct' });
  // Members that were left would hide the user 3 from the new count.
  expect(scene.rows().at(-1)).toMatchObject({ users: 2, times: 2, final: true });
  expect(warnings).toEqual([expect.stringMatching(/^users: Stored state was discarded/)]);
});

test('discarding a table whose spreadBy has changed is enough for its groups and its lookups in arrival order', async () => {
  const scene = await afterFirstRun();
  scene.feed.end();
  const { warnings } = await scene.finish({ workers: 1, discard: ['visits'] }, { edit: 'spreadBy' });
  expect(warnings).toEqual([
    expect.stringMatching(/^visits: Stored state was discarded/),
    expect.stringMatching(/^pages: It is built again/),
  ]);
});
