import { expect, test, vi } from 'vitest';
import topic from '../../../dashboard/jobs/topic.js';
import { watchOutage } from '../../../dashboard/outage.js';
import { PATIENT, useBrowser } from '../../../dashboard/tab.js';
import { Host } from '../../../ports/support.js';
import { ScriptedBroker } from './scripted-broker.js';

useBrowser();

test('an outage of Kafka is shown on the dashboard, and clears', async () => {
  const broker = await ScriptedBroker.start();
  broker.log.append([1]);
  const app = await new Host(topic).start({ checkpoint: '200ms' }, { brokers: broker.address });
  await expect.poll(() => app.status().recordsOut, PATIENT).toBe(1);
  const serve = vi.spyOn(broker as unknown as { serve(): Promise<void> }, 'serve');
  await watchOutage(app, {
    name: `Kafka at ${broker.address}`,
    begin() {
      serve.mockRejectedValue(new Error('The broker drops every connection.'));
      broker.hangUp();
      broker.log.append([2]);
    },
    end: () => serve.mockRestore(),
  });
  await expect.poll(() => app.status().recordsOut, PATIENT).toBe(2);
});
