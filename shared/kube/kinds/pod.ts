import * as z from 'zod';
import { defineKind, type ObjectOf } from '../kind.ts';

const ResourceList = z.record(z.string(), z.string());
const Resources = z.object({ requests: ResourceList.optional(), limits: ResourceList.optional() });

const Container = z.object({
  name: z.string(),
  /** `Always` on an init container makes it a sidecar. */
  restartPolicy: z.string().optional(),
  resources: Resources.optional(),
  ports: z
    .array(z.object({ name: z.string().optional(), containerPort: z.number(), protocol: z.string().optional() }))
    .optional(),
});

const ContainerStatus = z.object({
  name: z.string(),
  resources: Resources.optional(),
  allocatedResources: ResourceList.optional(),
});

const AffinityTerm = z.object({ namespaces: z.array(z.string()).optional(), namespaceSelector: z.object().optional() });

const PodAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(AffinityTerm).optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z.array(z.object({ podAffinityTerm: AffinityTerm })).optional(),
});

export const Pod = defineKind({
  group: '',
  version: 'v1',
  kind: 'Pod',
  plural: 'pods',
  namespaced: true,
  schema: z.object({
    spec: z.object({
      containers: z.array(Container),
      initContainers: z.array(Container).optional(),
      resources: Resources.optional(),
      overhead: ResourceList.optional(),
      activeDeadlineSeconds: z.number().optional(),
      priorityClassName: z.string().optional(),
      affinity: z.object({ podAffinity: PodAffinity.optional(), podAntiAffinity: PodAffinity.optional() }).optional(),
      nodeName: z.string().optional(),
      hostname: z.string().optional(),
      subdomain: z.string().optional(),
    }),
    status: z
      .object({
        observedGeneration: z.number().optional(),
        phase: z.string().optional(),
        qosClass: z.string().optional(),
        podIP: z.string().optional(),
        podIPs: z.array(z.object({ ip: z.string() })).optional(),
        conditions: z
          .array(
            z.object({
              type: z.string(),
              status: z.string(),
              reason: z.string().optional(),
              observedGeneration: z.number().optional(),
            }),
          )
          .optional(),
        containerStatuses: z.array(ContainerStatus).optional(),
        initContainerStatuses: z.array(ContainerStatus).optional(),
        extendedResourceClaimStatus: z.object({ resourceClaimName: z.string() }).optional(),
      })
      .optional(),
  }),
});
export type Pod = ObjectOf<typeof Pod>;
export type Container = z.infer<typeof Container>;

/** A Pod that has Succeeded or Failed never runs again. */
export const hasFinished = (pod: Pod): boolean => pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';

export const isSidecar = (initContainer: Container): boolean => initContainer.restartPolicy === 'Always';
