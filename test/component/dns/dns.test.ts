import { describe } from 'vitest';
import { hasServers } from '../../support/dns/servers.ts';
import { badInput } from './cases/bad-input.ts';
import { brake } from './cases/brake.ts';
import { records } from './cases/records.ts';
import { upkeep } from './cases/upkeep.ts';
import { zookeeperSource } from './cases/zookeeper-source.ts';

// The cases share a file so that only one worker starts ZooKeeper and moto.
for (const cases of [records, badInput, brake, upkeep, zookeeperSource])
  describe.skipIf(!hasServers)(cases.name, cases);
