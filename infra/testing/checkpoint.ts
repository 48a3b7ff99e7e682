import { chunks } from '../../shared/runtime/chunks.ts';

/** etcd's limit on the operations of one transaction. */
const MAX_OPERATIONS = 128;

/** In base64, as etcd's JSON gateway has it. */
interface KeyValue {
  readonly key: string;
  readonly value?: string;
  readonly mod_revision: string;
}

/**
 * Notes what etcd holds under a prefix that ends in a slash, and returns the way to bring that back. An API server
 * sees that as ordinary changes, which no finalizer or terminating namespace can hold up. Keys that `keep` accepts
 * are left as they then are.
 */
export async function checkpoint(
  etcdUrl: string,
  prefix: string,
  keep: (key: string) => boolean,
): Promise<() => Promise<void>> {
  async function call<Reply>(method: string, body: object): Promise<Reply> {
    const response = await fetch(`${etcdUrl}/v3/kv/${method}`, { method: 'POST', body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`etcd refused a ${method}: ${await response.text()}`);
    return (await response.json()) as Reply;
  }

  async function revisions(): Promise<Map<string, string>> {
    const range = { key: btoa(prefix), range_end: btoa(prefix.replace(/\/$/, '0')), keys_only: true };
    const { kvs = [] } = await call<{ kvs?: KeyValue[] }>('range', range);
    return new Map(kvs.map(({ key, mod_revision }) => [key, mod_revision]));
  }

  const before = await revisions();

  async function undo(key: string): Promise<object> {
    const revision = before.get(key);
    if (!revision) return { request_delete_range: { key } };
    const { kvs } = await call<{ kvs: [KeyValue] }>('range', { key, revision });
    return { request_put: { key, value: kvs[0].value } };
  }

  return async () => {
    const now = await revisions();
    const changed = [...new Set([...before.keys(), ...now.keys()])].filter(
      (key) => before.get(key) !== now.get(key) && !keep(atob(key).slice(prefix.length)),
    );
    for (const keys of chunks(changed, MAX_OPERATIONS))
      await call('txn', { success: await Promise.all(keys.map(undo)) });
  };
}
