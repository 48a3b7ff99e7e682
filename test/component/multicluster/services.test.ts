import { describe } from 'vitest';
import { conflicts } from './cases/conflicts.ts';
import { exporting } from './cases/exporting.ts';
import { faults } from './cases/faults.ts';
import { hubChange } from './cases/hub-change.ts';
import { importing } from './cases/importing.ts';
import { outages } from './cases/outages.ts';
import { placement } from './cases/placement.ts';
import { reverseLookups } from './cases/reverse-lookups.ts';
import { watches } from './cases/watches.ts';
import { useClusterset } from './clusterset.ts';

// The cases share a file so that only one worker starts a third API server.
describe('with the hub as a member, and the location controller off', () => {
  const clusterset = useClusterset();

  for (const cases of [exporting, importing, conflicts, placement, outages, hubChange, reverseLookups, watches]) {
    describe(cases.name, () => cases(clusterset));
  }
});

describe(faults.name, faults);
