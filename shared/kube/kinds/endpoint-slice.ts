import * as z from 'zod';
import { defineKind, type ObjectOf } from '../kind.ts';

export const SERVICE_NAME_LABEL = 'kubernetes.io/service-name';
export const SLICE_MANAGER_LABEL = 'endpointslice.kubernetes.io/managed-by';
/** kube-proxy passes over a slice with this label. Any other that names no Service it logs as an error. */
export const HEADLESS_LABEL = 'service.kubernetes.io/headless';

export const TargetRef = z.object({
  kind: z.string().optional(),
  namespace: z.string().optional(),
  name: z.string().optional(),
  uid: z.string().optional(),
});

export const EndpointPort = z.object({
  name: z.string().optional(),
  port: z.number().optional(),
  protocol: z.string().optional(),
  appProtocol: z.string().optional(),
});
export type EndpointPort = z.infer<typeof EndpointPort>;

const Names = z.array(z.object({ name: z.string() }));

const Endpoint = z.object({
  addresses: z.array(z.string()),
  conditions: z
    .object({ ready: z.boolean().optional(), serving: z.boolean().optional(), terminating: z.boolean().optional() })
    .optional(),
  hostname: z.string().optional(),
  nodeName: z.string().optional(),
  zone: z.string().optional(),
  targetRef: TargetRef.optional(),
  hints: z.object({ forZones: Names.optional(), forNodes: Names.optional() }).optional(),
});
export type Endpoint = z.infer<typeof Endpoint>;

export const EndpointSlice = defineKind({
  group: 'discovery.k8s.io',
  version: 'v1',
  kind: 'EndpointSlice',
  plural: 'endpointslices',
  namespaced: true,
  schema: z.object({
    addressType: z.string(),
    // The API server writes an empty list as null here.
    endpoints: z.array(Endpoint).nullish(),
    ports: z.array(EndpointPort).nullish(),
  }),
});
export type EndpointSlice = ObjectOf<typeof EndpointSlice>;
