import { expect, test } from 'vitest';
import { QuotaSettings } from '../../shared/quota/settings.ts';
import { registrationOf } from './rules.ts';

const registration = (settings, dryRun = false) => registrationOf({ settings: QuotaSettings.parse(settings), dryRun });

test('no webhook is registered with admission off, nor in a dry run', () => {
  expect([registration({ admission: 'off' }), registration({}, true)]).toEqual([undefined, undefined]);
});

test.each([
  [{ admission: 'enforce' }, 'Ignore'],
  [{ admission: 'enforce', failurePolicy: 'Fail' }, 'Fail'],
  [{ admission: 'audit', failurePolicy: 'Fail' }, 'Ignore'],
])('with %j the failure policy is %s', (settings, policy) => {
  expect(registration(settings).failurePolicy).toBe(policy);
});

test('a kind is sent to the webhook only if it is countable', () => {
  const created = (countable) =>
    registration({ admission: 'enforce', countable })
      .rules.filter(({ operations, scope }) => scope === 'Namespaced' && operations.includes('CREATE'))
      .flatMap(({ apiGroups, resources }) => resources.map((resource) => `${apiGroups}/${resource}`));
  expect(created([])).toEqual(expect.arrayContaining(['/pods', 'batch/jobs']));
  expect(created(['secrets', 'widgets.example.com']).filter((each) => !created([]).includes(each))).toEqual([
    '/secrets',
    'example.com/widgets',
  ]);
  expect(created(['*'])).toEqual(['*/*']);
});
