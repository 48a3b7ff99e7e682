import type { Endpoint } from './kinds/endpoint-slice.ts';

/** `PreferClose` is the older name of `PreferSameZone`. `PreferSameNode` falls back on the zone. */
const PREFER_ZONE = ['PreferClose', 'PreferSameZone', 'PreferSameNode'];

/**
 * An endpoint with the hints that Kubernetes' EndpointSlice controller gives it for a Service's `trafficDistribution`,
 * in place of any that it had. kube-proxy reads the hints, not the Service. Only an endpoint that says it is ready gets
 * any, and a distribution that Kubernetes 1.34 does not know gives none.
 *
 * @example
 * endpoints.map((endpoint) => withHints(endpoint, service.spec.trafficDistribution));
 */
export function withHints({ hints: _, ...endpoint }: Endpoint, trafficDistribution: string | undefined): Endpoint {
  if (!endpoint.conditions?.ready || !PREFER_ZONE.includes(trafficDistribution ?? '')) return endpoint;
  const hints: Endpoint['hints'] = {};
  if (endpoint.zone !== undefined) hints.forZones = [{ name: endpoint.zone }];
  if (endpoint.nodeName && trafficDistribution === 'PreferSameNode') hints.forNodes = [{ name: endpoint.nodeName }];
  return hints.forZones || hints.forNodes ? { ...endpoint, hints } : endpoint;
}
