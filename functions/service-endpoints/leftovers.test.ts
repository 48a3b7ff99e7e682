import { expect, test } from 'vitest';
import { areLeftOver, ENDPOINTS_MANAGER_LABEL } from './leftovers.ts';

const KUBERNETES = 'kube-controller-manager';
const ADDRESSES = { 'f:subsets': {} };
const LABEL = { 'f:metadata': { 'f:labels': { [`f:${ENDPOINTS_MANAGER_LABEL}`]: {} } } };
const OTHER = { 'f:metadata': { 'f:annotations': {} } };

test.each([
  ['Kubernetes wrote', true, true, { [KUBERNETES]: { ...LABEL, ...ADDRESSES } }],
  ['Kubernetes wrote under another name', true, true, { k3s: { ...LABEL, ...ADDRESSES } }],
  ['Kubernetes wrote before it had a label', true, false, { [KUBERNETES]: ADDRESSES }],
  ['Kubernetes wrote and a person annotated', true, false, { [KUBERNETES]: ADDRESSES, kubectl: OTHER }],
  ['Kubernetes wrote for no Pod', true, false, { [KUBERNETES]: OTHER }],
  ['were handed over and never rewritten', true, false, { outboard: ADDRESSES }],
  ['Kubernetes wrote and a person gave addresses', false, true, { [KUBERNETES]: LABEL, kubectl: ADDRESSES }],
  ['name no manager', false, false, {}],
  ['another installation wrote', false, false, { 'outboard-other': ADDRESSES }],
  ['another agent keeps, with no address for now', false, false, { agent: OTHER }],
])('Endpoints that %s are left over: %s', (_, expected, labelled, managers) => {
  const labels = labelled ? { [ENDPOINTS_MANAGER_LABEL]: 'endpoint-controller' } : {};
  const managedFields = Object.entries(managers).map(([manager, fieldsV1]) => ({ manager, fieldsV1 }));
  expect(areLeftOver({ metadata: { labels, managedFields } }, 'outboard')).toBe(expected);
});
