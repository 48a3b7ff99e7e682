import { setTimeout as sleep } from 'node:timers/promises';
import type { Dice } from '../dice.ts';
import { restore } from './restore.ts';
import { CLUSTERS, type ClusterName, type Rig } from './rig.ts';
import type { Tap } from './wire.ts';
import type { World } from './world.ts';

/** Does its harm for about `duration` milliseconds, and resolves once it has undone it. */
export type Fault = (rig: Rig, duration: number, dice: Dice, world: World) => Promise<void>;

async function during(rig: Rig, duration: number, tap: Tap): Promise<void> {
  const end = rig.wire.tap(tap);
  await sleep(duration);
  end();
}

type Spoiler = (pass: Parameters<Tap>[1], rig: Rig) => ReturnType<Tap>;

const SPOILERS: Record<string, Spoiler> = {
  '429s': async () => 429,
  '500s': async () => 500,
  hangs: (_, { timeout }) => sleep(timeout + 2000, undefined, { ref: false }),
  'lost replies': (pass) => pass().then(() => undefined),
};

const SERVERS = { AWS: ['dynamodb', 'sqs'], 'the API servers and sinks': [...CLUSTERS, 'etcd', 'route53', 'platform'] };

function spoiling(servers: string[], spoil: Spoiler): Fault {
  return (rig, duration, dice) => {
    const share = dice.between(20, 70) / 100;
    return during(rig, duration, (call, pass) =>
      servers.includes(call.to) && dice.chance(share) ? spoil(pass, rig) : pass(),
    );
  };
}

function restarting(server: (rig: Rig) => { stop(): Promise<void>; start(): Promise<void> }): Fault {
  return async (rig, duration) => {
    await server(rig).stop();
    await sleep(duration);
    await server(rig).start();
  };
}

export const restartingEmulator = (name: 'dynamodb' | 'sqs'): Fault =>
  restarting(({ stack: { emulators } }) => ({ stop: emulators[name].kill, start: emulators[name].restart }));

function restartingCluster(name: ClusterName): Fault {
  const restart = restarting(({ clusters }) => ({ stop: clusters[name].stop, start: clusters[name].restart }));
  return (rig, ...rest) => rig.clusters[name].alone(() => restart(rig, ...rest));
}

function restoring(name: ClusterName): Fault {
  return (rig, duration, dice, world) =>
    restore(rig, world, [name], {
      lost: () => sleep(duration),
      after: () => sleep(duration / 4),
      overtaking: dice.chance(0.5) ? [name] : [],
    });
}

export const FAULTS: Readonly<Record<string, Fault>> = {
  'relay killed': restarting(({ stack: { relay } }) => ({ stop: () => relay.kill(), start: () => relay.start() })),
  // Just after a write, when a death does the most harm.
  'handlers killed': (rig, duration, dice) =>
    during(rig, duration, async ({ by, writes }, pass) => {
      const answer = await pass();
      if (writes && dice.chance(0.1)) await rig.stack.functions.get(by)?.kill();
      return answer;
    }),
  ...Object.fromEntries(
    CLUSTERS.flatMap((name) => [
      [`${name} restarted`, restartingCluster(name)],
      [`${name} restored`, restoring(name)],
    ]),
  ),
  'ZooKeeper restarted': restarting(({ zookeeper }) => zookeeper),
  'DynamoDB restarted': restartingEmulator('dynamodb'),
  'SQS restarted without its messages': restartingEmulator('sqs'),
  ...Object.fromEntries(
    Object.entries(SERVERS).flatMap(([where, servers]) =>
      Object.entries(SPOILERS).map(([what, spoil]) => [`${what} at ${where}`, spoiling(servers, spoil)]),
    ),
  ),
};
