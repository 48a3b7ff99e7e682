import type { Census } from './brake.ts';
import { Entry } from './entry.ts';
import { readAllServices } from './findings.ts';
import { standingOf } from './shares.ts';
import type { DnsTools } from './sinks/sink.ts';
import type { Part } from './sources/source.ts';

/** A function's last census, which serves all the keys that it runs while it is recent enough for them. */
const latest = new WeakMap<DnsTools['settings'], { readonly takenAt: number; readonly census: Promise<Census> }>();

/** A census for the brake that was begun no earlier than `since`. */
export function count(tools: DnsTools, parts: readonly Part[], since: number): Promise<Census> {
  const { settings, now } = tools;
  const last = latest.get(settings);
  if (last && last.takenAt >= since) return last.census;
  const takenAt = now();
  const census = take(tools, parts, takenAt);
  latest.set(settings, { takenAt, census });
  census.catch(() => latest.get(settings)?.census === census && latest.delete(settings));
  return census;
}

async function take(tools: DnsTools, parts: readonly Part[], takenAt: number): Promise<Census> {
  // In this order, a service that is published meanwhile is not taken for gone.
  const entries = await readEntries(tools);
  const findingsOf = await readAllServices(tools, parts);
  const services = [...entries].map(([id, entry]) => ({ entry, standing: standingOf(findingsOf(id), entry) }));
  return { takenAt, services };
}

export async function readEntries({ ledger }: DnsTools): Promise<Map<string, Entry>> {
  return new Map(await Array.fromAsync(ledger.entries(), ([id, row]) => [id, Entry.parse(row)] as const));
}
