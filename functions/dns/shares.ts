import type { Entry, Share } from './entry.ts';
import type { Finding } from './findings.ts';
import type { Description } from './service.ts';

type Shares = Entry['shares'];

/** Leaves room in a row of 400 KB. */
const MAX_REMEMBERED = 200_000;

const hasAddresses = ({ clusterIPs, endpoints }: Description): boolean =>
  Boolean(clusterIPs?.length || endpoints?.length);

function stateOf({ part, nodes, description, unreadable }: Finding, shares: Shares): 'known' | 'unknown' | 'empty' {
  if (unreadable) return 'unknown';
  if (hasAddresses(description)) return 'known';
  // Only bad instances are left. If there are no more of them than before, the good ones have left, and not gone bad.
  if (description.problems.length > (shares?.[part.name]?.bad ?? 0)) return 'unknown';
  return part.auxiliary && nodes > 0 ? 'known' : 'empty';
}

/** How a service stands against what was last published of it. */
export interface Standing {
  /** No source gives it an address any more. */
  readonly gone: boolean;
  /** The sources that gave it records, and now give none. */
  readonly lost: readonly string[];
  /** A part that gave it records cannot be read. */
  readonly uncertain: boolean;
  /** It has fewer instances than it had. */
  readonly shrunk: boolean;
}

export function standingOf(findings: readonly Finding[], entry: Entry | undefined): Standing {
  const shares = entry?.shares;
  const inState = (state: string): Finding[] => findings.filter((finding) => stateOf(finding, shares) === state);
  const uncertain = entry !== undefined && inState('unknown').some(({ part }) => !shares || shares[part.name]);
  const gone = !uncertain && !inState('known').some(({ description }) => hasAddresses(description));
  // A share that is not remembered was the only one. If the service lives all the same, it has moved.
  const lost = gone
    ? Object.values(shares ?? {})
    : inState('empty').flatMap(({ part }) => (shares?.[part.name]?.said ? (shares[part.name] as Share) : []));
  const shrunk = findings.some(
    ({ part, nodes }) => part.byInstance && nodes > 0 && nodes < (shares?.[part.name]?.nodes ?? 0),
  );
  return { gone, lost: [...new Set(lost.map(({ source }) => source))], uncertain, shrunk };
}

export interface Merged {
  readonly descriptions: readonly Description[];
  readonly shares: NonNullable<Shares>;
}

/**
 * What to publish. A part that cannot be read counts as it was, and with `keepLost` so does one that is now empty. If
 * how it was is not remembered, this returns nothing, and the records must stay as they are.
 */
export function merge(findings: readonly Finding[], entry: Entry | undefined, keepLost: boolean): Merged | undefined {
  const before = entry?.shares;
  const says = new Map<string, Share & { said: Description }>();
  for (const finding of findings) {
    const { part, nodes, description } = finding;
    const { problems, ...said } = description;
    const state = stateOf(finding, before);
    const old = before?.[part.name];
    if (state === 'known') says.set(part.name, { source: part.source, nodes, bad: problems.length, said });
    else if (old?.said && (state === 'unknown' || keepLost)) says.set(part.name, { ...old, said: old.said });
    else if (state === 'unknown' && entry && (old || !before)) return undefined;
  }
  const virtual = [...says].filter(([, { said }]) => said.clusterIPs?.length);
  const used = virtual.length > 0 ? virtual : [...says].filter(([, { said }]) => hasAddresses(said));
  // The sinks themselves remember a lone list of endpoints.
  const remember = (virtual.length > 0 || used.length > 1) && JSON.stringify(used).length <= MAX_REMEMBERED;
  return {
    descriptions: used.map(([, { said }]) => said),
    shares: Object.fromEntries(used.map(([name, { said, ...share }]) => [name, remember ? { ...share, said } : share])),
  };
}
