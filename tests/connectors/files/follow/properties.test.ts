import fc from 'fast-check';
import { expect, test } from 'vitest';
import { eventually } from '../../following.js';
import { Scene, upTo } from './scene.js';

const ACTIONS = [
  'append',
  'append',
  'rename',
  'truncate',
  'replace',
  'rewrite',
  'gzip',
  'late',
  'resume',
  'settle',
] as const;

test('any rotations, replacements, compressions and resumes give each line once, through a link or not', async () => {
  const steps = fc.array(fc.tuple(fc.constantFrom(...ACTIONS), fc.nat()), { minLength: 10, maxLength: 20 });
  const patterns = fc.constantFrom('app.log', 'app*', 'links/*');
  const property = fc.asyncProperty(steps, patterns, async (actions, pattern) => {
    let count = 4;
    let live = upTo(count);
    const scene = new Scene(pattern, { 'app.log': live });
    scene.link('links/web.log', '../app.log');
    await scene.start().job.reaches(live);
    const history = [...scene.job.checkpoints];
    const plain: string[] = [];
    const next = (): number[] => [++count, ++count, ++count, ++count];
    for (const [index, [action, choice]] of actions.entries()) {
      const rotation = `app.log.${20260100 + index}`;
      if (action === 'append') {
        const added = next();
        live.push(...added);
        scene.append('app.log', ...added);
      } else if (action === 'rename' || action === 'truncate') {
        scene[action === 'rename' ? 'move' : 'copy']('app.log', rotation);
        plain.push(rotation);
        live = next();
        scene.write('app.log', live);
      } else if (action === 'replace' || action === 'rewrite') {
        live.push(...next());
        scene[action === 'replace' ? 'replace' : 'write']('app.log', live);
      } else if (action === 'gzip' && plain.length > 0) {
        scene.gzip(plain.shift()!);
      } else if (action === 'late' && plain.length > 0) {
        scene.append(plain[choice % plain.length]!, ...next());
      } else if (action === 'resume') {
        await scene.job.stop();
        expect(scene.job.errors).toEqual([]);
        history.push(...scene.job.checkpoints);
        scene.start(history[choice % history.length]);
      } else if (action === 'settle') {
        await eventually(() => expect(scene.job.records).toContain(live.at(-1)));
      }
    }
    scene.start(await scene.job.stop());
    await scene.endsWith(upTo(count));
    await scene.job.stop();
  });
  await fc.assert(property, { seed: 7, numRuns: 40, endOnFailure: true });
});
