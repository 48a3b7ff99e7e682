import { type AdmissionContext, defineAdmission, type Verdict } from '../../shared/admission/define.ts';
import { HttpError } from '../../shared/http/reply.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { budgetOf } from '../../shared/quota/budget.ts';
import { ClusterResourceQuota } from '../../shared/quota/kinds.ts';
import type { QuotaSettings } from '../../shared/quota/settings.ts';
import { digest } from '../../shared/runtime/digest.ts';
import { messageOf } from '../../shared/runtime/errors.ts';
import { admit } from './admit.ts';
import { changeOf } from './change.ts';
import { PERMISSIONS, registrationOf } from './rules.ts';

/** Refuses what would pass a ClusterResourceQuota, however many requests race for its last place. */
export default defineAdmission<QuotaSettings>({
  name: 'quota-admission',
  permissions: PERMISSIONS,
  registration: registrationOf,

  async review(context) {
    const { group, resource } = context.request.resource;
    const isQuota = group === ClusterResourceQuota.group && resource === ClusterResourceQuota.plural;
    const verdict = isQuota ? reviewQuota(context) : await reviewUsage(context);
    if (verdict.allowed || context.settings.admission === 'enforce') return verdict;
    context.log.info('audit: would refuse', { why: verdict.message });
    return { allowed: true, warnings: [verdict.message] };
  },
});

async function reviewUsage(context: AdmissionContext<QuotaSettings>): Promise<Verdict> {
  const change = wellFormed(() => changeOf(context.request));
  try {
    const obstacle = change && (await admit(context, change));
    if (!obstacle) return { allowed: true };
    return obstacle.cause === 'busy' ? retryLater(obstacle.message) : refuse(obstacle.message);
  } catch (error) {
    // Under `failurePolicy: Ignore` an error admits, so a flood of requests would be a way past the quota.
    if (hasStatus(error, 429)) return retryLater('the API server is throttling the reading of quotas; try again');
    throw error;
  }
}

function reviewQuota({ request: { object, oldObject }, settings }: AdmissionContext<QuotaSettings>): Verdict {
  const [quota, old] = wellFormed(() => [object, oldObject].map((each) => each && ClusterResourceQuota.parse(each)));
  // A quota that is invalid already can still be labelled, or lose a finalizer.
  if (!quota || digest(quota.spec) === digest(old?.spec)) return { allowed: true };
  const { problems } = budgetOf(quota, settings);
  const invalid = problems.find(({ reason }) => reason !== 'Uncountable');
  return invalid ? refuse(invalid.message) : { allowed: true, warnings: problems.map(({ message }) => message) };
}

const refuse = (message: string): Verdict => ({ allowed: false, code: 403, message });

const retryLater = (message: string): Verdict => ({ allowed: false, code: 429, message, retryAfterSeconds: 1 });

/** An API server validates an object before it sends it, so one that we cannot read came from somewhere else. */
function wellFormed<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new HttpError(400, messageOf(error).slice(0, 500));
  }
}
