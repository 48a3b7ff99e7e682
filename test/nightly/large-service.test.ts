import { test } from 'vitest';
import { useControllers } from '../support/controllers.ts';
import { expectLargeService } from '../support/services/large.ts';

const rig = useControllers({ controllers: { 'service-endpoints': {} } });

test("a Service of 1,500 Pods has them all in slices and 1,000 in Endpoints, and one Pod's change rewrites one slice", () =>
  expectLargeService(rig, 1500));
