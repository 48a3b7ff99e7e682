import { hasStatus, KubeError } from '../kube/errors.ts';
import { type Kind, type KubeObject, resourceName } from '../kube/kind.ts';
import { acceptFor, collectionPath, type Filter, filterQuery, listPages } from '../kube/requests.ts';
import { backoff } from '../runtime/clock.ts';
import { RetryLaterError } from '../runtime/errors.ts';
import type { Observer, Source, SourceContext } from './source.ts';
import { WatchStreamError, watchEvents } from './watch-stream.ts';

/** An API server sends a bookmark about once a minute, so a watch that says nothing for this long is dead. */
export const WATCH_SILENCE = 75_000;

const RETRY = { first: 200, cap: 10_000 };

/** A watch that lasts this long was healthy, and whatever ends it is a first failure. */
const HEALTHY_AFTER = 5000;

type State = { readonly next: 'list' } | { readonly next: 'watch'; readonly from: string };

/** The objects of one kind: listed in pages, then watched, resumed after a drop and listed again when too old. */
export function listWatch(kind: Kind, filter: Filter = {}): Source<KubeObject> {
  const { labelSelector, fieldSelector } = filterQuery(filter) ?? {};
  const details = [
    kind.metadataOnly && 'metadata',
    filter.namespace && `in ${filter.namespace}`,
    labelSelector && `labels ${labelSelector}`,
    fieldSelector && `fields ${fieldSelector}`,
  ];
  const described = details.filter(Boolean).join('; ');
  return {
    name: `${resourceName(kind)}/${kind.version}${described && ` (${described})`}`,
    run: (observer, context) => new ListWatch(kind, filter, observer, context).run(),
  };
}

class ListWatch {
  readonly #kind: Kind;
  readonly #filter: Filter;
  readonly #observer: Observer<KubeObject>;
  readonly #context: SourceContext;
  #state: State = { next: 'list' };
  #failures = 0;

  constructor(kind: Kind, filter: Filter, observer: Observer<KubeObject>, context: SourceContext) {
    this.#kind = kind;
    this.#filter = filter;
    this.#observer = observer;
    this.#context = context;
  }

  async run(): Promise<void> {
    const { clock, signal } = this.#context;
    while (!signal.aborted) {
      const pause = await this.#step().catch((error: unknown) => this.#recover(error));
      if (pause > 0) await clock.sleep(pause, signal);
    }
  }

  /** Takes one step, and returns how long to pause before the next. */
  async #step(): Promise<number> {
    const { clock, pollEvery } = this.#context;
    if (this.#state.next === 'list') {
      const from = await this.#list();
      if (pollEvery === undefined) this.#state = { next: 'watch', from };
      else this.#failures = 0;
      return pollEvery ?? 0;
    }
    await this.#watch(this.#state.from);
    // A server or proxy that closes every watch at once must not be asked in a tight loop.
    return this.#failures++ === 0 ? 0 : backoff(RETRY, this.#failures, clock);
  }

  #recover(error: unknown): number {
    if (this.#context.signal.aborted) return 0;
    const tooOld = hasStatus(error, 410);
    // "Too large resource version" comes from a server whose etcd was restored to an earlier time.
    const tooNew = hasStatus(error, 504) && error.message.includes('Too large resource version');
    if (tooOld || tooNew || error instanceof WatchStreamError) this.#state = { next: 'list' };
    if (!tooOld) this.#observer.lost(error);
    const asked = error instanceof RetryLaterError ? (error.retryAfter ?? 0) : 0;
    return Math.max(asked, backoff(RETRY, ++this.#failures, this.#context.clock));
  }

  async #list(): Promise<string> {
    const { transport, signal } = this.#context;
    let resourceVersion = '';
    this.#observer.listing();
    for await (const page of listPages(transport, this.#kind, this.#filter, signal)) {
      for (const object of page.items) this.#observer.put(object.metadata, object);
      resourceVersion = page.resourceVersion;
    }
    this.#observer.synced();
    return resourceVersion;
  }

  /** Returns when the watch ends or drops, which is routine. Throws if it cannot be opened or reports an error. */
  async #watch(resourceVersion: string): Promise<void> {
    const { transport, clock, signal } = this.#context;
    // Spread out, so that watches which began together do not end together.
    const timeoutSeconds = Math.round(300 * (1 + clock.random()));
    const body = await transport.open({
      path: collectionPath(this.#kind, this.#filter.namespace),
      query: { ...filterQuery(this.#filter), watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds },
      accept: acceptFor(this.#kind, 'object'),
      bodySilence: WATCH_SILENCE,
      signal,
    });
    const openedAt = clock.now();
    this.#observer.synced();
    try {
      for await (const { type, object } of watchEvents(body)) {
        if (type === 'ERROR') {
          const message = `cluster ${transport.cluster}: watching ${resourceName(this.#kind)}: ${object.message}`;
          throw new KubeError(message, object.code || 500, object.reason ?? 'Unknown');
        }
        if (type === 'DELETED') this.#observer.remove(object.metadata);
        else if (type !== 'BOOKMARK') this.#observer.put(object.metadata, object);
        this.#state = { next: 'watch', from: object.metadata.resourceVersion };
      }
    } catch (error) {
      if (!hasStatus(error, 0)) throw error;
    } finally {
      if (clock.now() - openedAt >= HEALTHY_AFTER) this.#failures = 0;
    }
  }
}
