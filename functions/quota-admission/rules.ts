import type { Registration } from '../../shared/admission/define.ts';
import type { Setup } from '../../shared/controller/define.ts';
import { can, type Permission, type Resource } from '../../shared/controller/permissions.ts';
import { Namespace } from '../../shared/kube/kinds/namespace.ts';
import { ClusterResourceQuota } from '../../shared/quota/kinds.ts';
import { splitResource } from '../../shared/quota/resources.ts';
import { countableResources, hasAdmission, type QuotaSettings } from '../../shared/quota/settings.ts';

const countableKinds = (settings: QuotaSettings): Resource[] =>
  countableResources(settings)?.map(splitResource) ?? [{ group: '*', plural: '*' }];

/** What the admission function reads. */
export const PERMISSIONS = ({ settings }: Setup<QuotaSettings>): Permission[] => [
  can(['get'], Namespace),
  can(['list'], ClusterResourceQuota),
  can(['list'], { group: '', plural: 'resourcequotas' }),
  ...countableKinds(settings).map((kind) => can(['get'], kind)),
];

export function registrationOf(setup: Setup<QuotaSettings>): Registration | undefined {
  const { admission, failurePolicy = 'Ignore' } = setup.settings;
  if (!hasAdmission(setup)) return undefined;
  // An audit stops nothing, not even by being down.
  return { failurePolicy: admission === 'audit' ? 'Ignore' : failurePolicy, rules: rulesFor(setup.settings) };
}

/** The requests that can raise some usage, and those that write a quota. */
function rulesFor(settings: QuotaSettings): Registration['rules'] {
  const creates = [...Map.groupBy(countableKinds(settings), ({ group }) => group)].map(([group, resources]) => ({
    apiGroups: [group],
    resources: resources.map(({ plural }) => plural),
    operations: ['CREATE' as const],
    scope: 'Namespaced' as const,
  }));
  return [
    ...creates,
    {
      apiGroups: [''],
      resources: ['pods', 'pods/resize', 'services', 'persistentvolumeclaims'],
      operations: ['UPDATE'],
      scope: 'Namespaced',
    },
    {
      apiGroups: [ClusterResourceQuota.group],
      resources: [ClusterResourceQuota.plural],
      operations: ['CREATE', 'UPDATE'],
      scope: 'Cluster',
    },
  ];
}
