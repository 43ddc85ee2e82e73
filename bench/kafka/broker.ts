/** Serves a topic of orders, and counts what is written to another. It has a process of its own, to keep its CPU apart. */
import { Log, ScriptedBroker } from '../../tests/connectors/kafka/server/scripted-broker.js';
import { DISTINCT_ORDERS, orderOf, PARTITIONS } from './orders.js';

/** About the 16 KB of Java's producer. */
const ORDERS_PER_BATCH = 125;

class CountingLog extends Log {
  override take(sent: Buffer): void {
    super.take(sent);
    this.batches = [];
  }
}

const sample = new Log();
for (let first = 0; first < DISTINCT_ORDERS; first += ORDERS_PER_BATCH) {
  const orders = Array.from({ length: ORDERS_PER_BATCH }, (_, i) => orderOf(first + i));
  sample.appendMessages(orders.map((order) => [Buffer.from(order.shop), order]));
}

const broker = await ScriptedBroker.listen();
const input = Array.from({ length: PARTITIONS }, () => new Log());
const output = Array.from({ length: PARTITIONS }, () => new CountingLog());
Object.assign(broker.topics, { in: input, out: output });
for (let n = 0; n < Number(process.argv[2]) / ORDERS_PER_BATCH; n++) {
  input[n % PARTITIONS]!.take(sample.batches[n % sample.batches.length]!.bytes);
}
process.on('message', () => process.send!(output.reduce((sum, { end }) => sum + end, 0)));
process.on('disconnect', () => process.exit());
process.send!(broker.address);
