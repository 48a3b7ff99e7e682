import { expect, test } from 'vitest';
import { useControllers } from '../support/controllers.ts';
import { expectRowsAsKubernetes } from '../support/quota/oracle.ts';
import { expectVerdictsAsKubernetes, REASONS } from '../support/quota/specs.ts';

const rig = useControllers({ controllers: { quota: { admission: 'off', countable: ['*'] } } }, { crds: 'own' });

test('the rows of 700 objects equal what kube-controller-manager reports, with every key in use that can be', async () => {
  expect(await expectRowsAsKubernetes(rig, 20)).toEqual(['quota-6 count/services']);
});

test('5,000 quotas are accepted or refused as ResourceQuotas are, and every reason comes up', async () => {
  const { accepted, reasons } = await expectVerdictsAsKubernetes(rig.hub, 5000);
  expect(accepted).toBeGreaterThan(1000);
  expect(reasons).toEqual(new Set(REASONS));
});
