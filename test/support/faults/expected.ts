import type { PodValue, State } from './tenant.ts';

/**
 * Every output that a tenant's inputs call for, as a line of text each. This follows the manual, and imports nothing of
 * the controllers. `observed.ts` puts what there really is in the same words.
 */
export function expectedFacts(tenant: string, state: State): string[] {
  const parts = [quota, location, endpoints, report, multicluster, dns];
  return parts.flatMap((part) => part(state, tenant)).map((fact) => `${tenant}: ${fact}`);
}

const running = (...pods: (PodValue | undefined)[]): PodValue[] =>
  pods.flatMap((pod) => (pod && pod.state !== 'finished' ? pod : []));

function quota({ quota: limit, annex, podA, podB, annexPod }: State, tenant: string): string[] {
  if (!limit) return [];
  const usage = (pods: PodValue[]): string => {
    const millicores = pods.reduce((sum, pod) => sum + pod.millicores, 0);
    return `${pods.length} of ${limit} pods, cpu ${millicores ? `${millicores}m` : 0}`;
  };
  return [
    'ledger of quota',
    `quota in ${tenant}: ${usage(running(podA, podB))}`,
    ...(annex ? [`quota in ${tenant}-annex: ${usage(running(annexPod))}`] : []),
    `quota in all: ${usage(running(podA, podB, annex ? annexPod : undefined))}`,
  ];
}

function location({ location: zone, targetA, targetB }: State): string[] {
  const selected = [targetA, targetB].filter((target) => target?.zone === zone);
  const ready = selected.filter((target) => target?.ready);
  return zone ? [`location zone=${zone}: ${ready.length} of ${selected.length}`] : [];
}

function endpoints({ shop, podA, podB }: State): string[] {
  if (!shop) return [];
  const pods = running(podA, podB).filter(({ release }) => shop.split('+').includes(release));
  const addresses = pods.map(({ ip, state }) => `${ip} ${state}`).sort();
  return [`Endpoints shop: ${addresses}`, `slice of shop: ${addresses}`];
}

const report = ({ billing }: State): string[] =>
  billing ? [`reported billing: ${billing}`, 'ledger of service-report'] : [];

function multicluster(state: State): string[] {
  const exports = [
    {
      cluster: 'east',
      exported: state.eastExport,
      ports: state.eastCart,
      slices: [state.eastSlice, state.eastSpareSlice],
    },
    { cluster: 'hub', exported: state.hubExport, ports: state.hubCart, slices: [state.hubSlice] },
  ].filter(({ exported }) => exported);
  const valid = exports.filter(({ ports }) => ports);
  const conflict = new Set(valid.map(({ ports }) => `${ports}`)).size > 1;
  const ports = [...new Set(valid.flatMap(({ ports = [] }) => ports))].sort();
  const slices = valid.flatMap(({ cluster, slices }) =>
    slices.flatMap((slice) => (slice ? `from ${cluster}: ${slice}` : [])),
  );
  const imported = (target: string): string[] => [
    `import in ${target}: ports ${ports} from ${valid.map(({ cluster }) => cluster)}`,
    `derived Service in ${target}: ports ${ports}`,
    ...slices.map((slice) => `imported slice in ${target} ${slice}`),
  ];
  return [
    ...exports.map(
      ({ cluster, ports }) =>
        `export in ${cluster}: ${ports ? `Exported, ${conflict ? 'PortConflict' : 'NoConflicts'}` : 'NoService'}`,
    ),
    ...exports.map(() => 'ledger of service-export'),
    ...valid.map(({ cluster }) => `record of ${cluster}`),
    ...slices.map((slice) => `copy ${slice}`),
    ...(valid.length > 0 ? ['hub', 'east'].flatMap(imported) : []),
  ];
}

const SINKS = ['etcd', 'route53'];

function dns({ webEndpoints, webService, apiEndpoints }: State): string[] {
  const records = (name: string, addresses: string[] | undefined): string[] =>
    addresses
      ? ['ledger of dns', ...addresses.flatMap((address) => SINKS.map((sink) => `${sink} ${name}: ${address}`))]
      : [];
  return [...records('web', webService?.length ? webService : webEndpoints), ...records('api', apiEndpoints)];
}
