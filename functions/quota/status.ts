import { wroteStatusLast } from '../../shared/kube/managers.ts';
import { mergePatch } from '../../shared/kube/patch.ts';
import type { Budget } from '../../shared/quota/budget.ts';
import { cellItem } from '../../shared/quota/items.ts';
import type { Quota } from '../../shared/quota/kinds.ts';
import { limitText } from '../../shared/quota/limits.ts';
import {
  formatUsage,
  NOTHING,
  only,
  parseUsage,
  pick,
  type ResourceList,
  sum,
  type Usage,
} from '../../shared/quota/usage.ts';
import { digest } from '../../shared/runtime/digest.ts';
import type { Recount } from './count.ts';

type Status = NonNullable<Quota['status']>;

/** Usage by namespace, in order. A key that a row lacks is unknown, which is not zero. */
export type Rows = ReadonlyMap<string, Usage>;

/** The rows are the controller's memory: a run counts what changed, and takes the rest from here. */
export const rowsOf = (status: Status | undefined): Rows =>
  new Map(status?.namespaces?.map((row) => [row.namespace, parseUsage(row.status.used)]));

export const rowsDigest = (status: Status | undefined): string =>
  digest((status?.namespaces ?? []).map((row) => [row.namespace, row.status.used ?? {}])).slice(0, 16);

/** Whether the status has rows, and is as this controller left it. */
export function isIntact(quota: Quota, fieldManager: string): boolean {
  const { total, namespaces } = quota.status ?? {};
  if (!namespaces?.length || !wroteStatusLast(quota, fieldManager)) return false;
  const expected = { hard: hardOf(quota), used: formatUsage(sum(rowsOf(quota.status).values())) };
  return mergePatch(total, expected) === undefined;
}

/** In canonical form, but for a limit that is no quantity. */
function hardOf({ spec: { quota } }: Quota): ResourceList {
  const written = Object.fromEntries(Object.entries(quota.hard ?? {}).map(([key, value]) => [key, limitText(value)]));
  return { ...written, ...formatUsage(parseUsage(written)) };
}

/** etcd takes 1.5 MiB a request by default. The rest is for the spec, the metadata and unusually long amounts. */
const MAX_ROWS_BYTES = 1_250_000;
const ROW_OVERHEAD = '{"namespace":"","status":{"hard":,"used":}},'.length;
const AMOUNT_ALLOWANCE = 8;

/** Estimated from the spec and not measured, so that the rows do not come and go as usage changes. */
function rowsFit(quota: Quota, namespaces: readonly string[]): boolean {
  const hard = hardOf(quota);
  const row = ROW_OVERHEAD + 2 * Buffer.byteLength(JSON.stringify(hard)) + AMOUNT_ALLOWANCE * Object.keys(hard).length;
  return namespaces.reduce((bytes, name) => bytes + row + name.length, 0) <= MAX_ROWS_BYTES;
}

export interface NextStatus {
  readonly status: Status;
  /** False if the rows were left out for their size. */
  readonly hasRows: boolean;
  /** The keys of the total that every namespace has contributed to. */
  readonly complete: readonly string[];
}

/** A cell that was not counted in this run keeps its old values. */
export function nextStatus(quota: Quota, budget: Budget, namespaces: readonly string[], recount: Recount): NextStatus {
  const hard = hardOf(quota);
  const old = rowsOf(quota.status);
  const served = [...budget.keys].filter(([resource]) => !recount.unserved.has(resource));
  const rows = namespaces.map((namespace) => {
    const tallies = served.map(([resource]) => recount.tallies.get(cellItem({ namespace, resource })));
    const uncounted = served.flatMap(([, keys], i) => (tallies[i] ? [] : keys));
    const used = sum([only(old.get(namespace), uncounted), ...tallies.map((tally) => tally?.usage ?? NOTHING)]);
    return { namespace, status: { hard, used: formatUsage(used) } };
  });
  const keys = served.flatMap(([, its]) => its);
  const complete = keys.filter((key) => rows.every(({ status }) => Object.hasOwn(status.used, key)));

  // The rows are summed as they will be read back, since their text does not always keep a notation.
  const total = sum([pick(NOTHING, complete), ...rows.map(({ status }) => parseUsage(status.used))]);
  const hasRows = rowsFit(quota, namespaces);
  if (hasRows) return { status: { total: { hard, used: formatUsage(total) }, namespaces: rows }, hasRows, complete };
  // With no row to stand in for a failed list, its keys keep their old total.
  const used = new Map([...only(parseUsage(quota.status?.total.used), keys), ...only(total, complete)]);
  return { status: { total: { hard, used: formatUsage(used) } }, hasRows, complete };
}
