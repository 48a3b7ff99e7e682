import type { Registration, Webhook } from '../admission/define.ts';
import type { Setup } from '../controller/define.ts';
import { GROWS, IS_CRITICAL_POD, isCreateOr, isNoneOf, SPEC_CHANGES } from './conditions.ts';
import { ClusterResourceQuota } from './kinds.ts';
import { isEnforced, markName, markOf, namedResources, OTHER_KINDS, usesMarks } from './marks.ts';
import { splitResource } from './resources.ts';
import { countableResources, exemptNamespacesOf, hasAdmission, type QuotaSettings } from './settings.ts';

/** Which requests an API server sends to quota's admission, and what it does when that does not answer. */

export const ADMISSION_NAME = 'quota-admission';

type Policy = Pick<Webhook, 'failurePolicy' | 'timeoutSeconds'>;

const OPEN: Policy = { failurePolicy: 'Ignore', timeoutSeconds: 2 };
const CLOSED: Policy = { failurePolicy: 'Fail' };

/** The requests that can raise some usage, and those that write a quota's spec. */
export function registrationOf(setup: Setup<QuotaSettings>): Registration | undefined {
  if (!hasAdmission(setup)) return undefined;
  const { settings } = setup;
  const resources = [...namedResources(settings), ...(countableResources(settings) ? [] : [OTHER_KINDS])];
  if (usesMarks(setup)) return [{ ...QUOTA_WRITES, ...OPEN }, ...resources.flatMap((each) => byMark(setup, each))];
  // An audit stops nothing, not even by being down.
  const failurePolicy = (isEnforced(setup) && settings.failurePolicy) || 'Ignore';
  const all = [QUOTA_WRITES, ...resources.map((resource) => usageWrites(setup, resource))];
  return all.map((webhook) => ({ ...webhook, failurePolicy }));
}

type Requests = Omit<Webhook, keyof Policy>;

/** It has the configuration's own name, and so replaces the only webhook of earlier releases however it is applied. */
const QUOTA_WRITES: Requests = {
  rules: [
    {
      apiGroups: [ClusterResourceQuota.group],
      resources: [ClusterResourceQuota.plural],
      operations: ['CREATE', 'UPDATE'],
      scope: 'Cluster',
    },
  ],
  conditions: { 'changes-spec': isCreateOr(SPEC_CHANGES) },
};

/** Every request is still judged by exactly one of these. They differ in what an unanswered one meets. */
function byMark(setup: Setup<QuotaSettings>, resource: string): Webhook[] {
  const unmarked = usageWrites(setup, resource, 'DoesNotExist');
  const marked = usageWrites(setup, resource, 'Exists');
  // An API server tries them in order, so a request that races with a new mark meets both, and not neither.
  const open = { ...unmarked, ...OPEN, name: `unlimited.${unmarked.name}` };
  if (resource !== 'pods') return [open, { ...marked, ...CLOSED }];
  return [
    open,
    { ...marked, ...CLOSED, conditions: { ...marked.conditions, 'not-critical': `!(${IS_CRITICAL_POD})` } },
    // Nodes cannot recover without these.
    { ...marked, ...OPEN, name: 'critical.pods', conditions: { ...marked.conditions, critical: IS_CRITICAL_POD } },
  ];
}

function usageWrites(setup: Setup<QuotaSettings>, resource: string, mark?: 'Exists' | 'DoesNotExist'): Requests {
  const matchExpressions = [
    { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: exemptNamespacesOf(setup) },
    ...(mark ? [{ key: markOf(setup, resource), operator: mark }] : []),
  ];
  const common = { name: markName(setup.settings, resource), namespaces: { matchExpressions } };
  const creates = { operations: ['CREATE'], scope: 'Namespaced' } as const;
  if (resource === OTHER_KINDS) {
    const conditions = { other: isNoneOf([...namedResources(setup.settings), 'events', 'events.events.k8s.io']) };
    return { ...common, rules: [{ ...creates, apiGroups: ['*'], resources: ['*'] }], conditions };
  }
  const { group, plural } = splitResource(resource);
  const rule = { ...creates, apiGroups: [group], resources: [plural] };
  const grows = GROWS.get(resource);
  if (!grows) return { ...common, rules: [rule] };
  const resources = resource === 'pods' ? ['pods', 'pods/resize'] : [plural];
  const rules = [{ ...rule, resources, operations: ['CREATE', 'UPDATE'] as const }];
  return { ...common, rules, conditions: { 'may-raise-usage': isCreateOr(grows) } };
}
