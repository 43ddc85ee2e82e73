/** A network namespace for each TaskManager, joined by a bridge in the namespace that `npm run test:cluster` makes. */
import { execFileSync } from 'node:child_process';
import { type ClusterOptions, TASK_MANAGERS } from '../../harness/flink-cluster.js';
import { JobProcess } from '../../harness/job-process.js';

export const BRIDGE_ADDRESS = '10.77.0.1';

const addressOf = (number: number): string => `10.77.0.${number + 2}`;

function ip(command: string, prefix: readonly string[] = []): string {
  const [program, ...args] = [...prefix, 'ip', ...command.split(' ')];
  return execFileSync(program!, args, { encoding: 'utf8' });
}

export class TestNetwork {
  private constructor(private readonly holders: readonly JobProcess[]) {}

  static async open(): Promise<TestNetwork> {
    // Only a namespace that has just been made has no address at all.
    if (ip('-o address') !== '') throw new Error('These tests change the network. Run them by `npm run test:cluster`.');
    ip('link set lo up');
    ip('link add name bridge0 type bridge');
    ip(`address add ${BRIDGE_ADDRESS}/24 dev bridge0`);
    ip('link set bridge0 up');
    const holders = TASK_MANAGERS.map(() => new JobProcess(['unshare', '--net', 'sh', '-c', 'echo ready; exec cat']));
    const network = new TestNetwork(holders);
    for (const [number, holder] of holders.entries()) {
      await holder.printed('stdout', 'ready');
      ip(`link add name port${number} type veth peer name eth0 netns ${holder.process.pid}`);
      ip(`link set port${number} master bridge0 up`);
      for (const command of ['link set lo up', `address add ${addressOf(number)}/24 dev eth0`, 'link set eth0 up']) {
        ip(command, network.prefixOf(number));
      }
    }
    return network;
  }

  get places(): ClusterOptions['places'] {
    return {
      jobManager: { address: BRIDGE_ADDRESS, prefix: [] },
      taskManagers: TASK_MANAGERS.map((number) => ({ address: addressOf(number), prefix: this.prefixOf(number) })),
    };
  }

  /** Drops all packets between the TaskManagers, which both still reach the JobManager. */
  cutBetween(isCut: boolean): void {
    for (const number of TASK_MANAGERS) ip(`link set port${number} type bridge_slave isolated ${isCut ? 'on' : 'off'}`);
  }

  /** Drops all packets to and from one TaskManager. */
  cutOff(number: number, isCut: boolean): void {
    ip(`link set port${number} ${isCut ? 'nomaster' : 'master bridge0'}`);
  }

  async close(): Promise<void> {
    for (const name of ['port0', 'port1', 'bridge0']) ip(`link delete ${name}`);
    ip('address flush dev lo');
    ip('link set lo down');
    await Promise.all(this.holders.map((holder) => holder.kill()));
  }

  private prefixOf(number: number): string[] {
    return ['nsenter', `--net=/proc/${this.holders[number]!.process.pid}/ns/net`];
  }
}
