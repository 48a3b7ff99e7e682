import {
  describeObject,
  formatName,
  type KindOptions,
  type KubeObject,
  type MalformedError,
  type ObjectName,
  resourceName,
} from './kind.ts';
import { hasMark } from './owned.ts';
import type { Labels } from './selector.ts';

/** The reason of the Event on an object that fails its schema. */
export const MALFORMED_REASON = 'Malformed';

export interface RunScope {
  /** The key that is being run. */
  readonly key?: ObjectName & { readonly cluster: string };
  /** The kind that keys name, if that is known. */
  readonly primary?: KindOptions;
  /** The labels of what the controller writes. */
  readonly mark?: Labels;
  /** Whether the controller may change objects of a kind, as it must to hold a finalizer. */
  mayChange?(kind: KindOptions): boolean;
}

/** What one run does about objects that fail their schema. The clients of all its clusters share one. */
export class MalformedObjects {
  readonly #scope: RunScope;
  readonly #leftOut: MalformedError[] = [];
  #ownIsGoing = false;

  constructor(scope: RunScope = {}) {
    this.#scope = scope;
  }

  /** Whether the key names this object. */
  isOwn(cluster: string, name: ObjectName): boolean {
    const { key } = this.#scope;
    return key?.cluster === cluster && formatName(key) === formatName(name);
  }

  /** Whether to hand the object over unchecked: it may be waiting for this controller to remove a finalizer. */
  awaitsRelease({ kind, object: { metadata } }: MalformedError): boolean {
    return Boolean(metadata.deletionTimestamp && metadata.finalizers?.length && this.#scope.mayChange?.(kind));
  }

  /** Notes what a read found under a name. */
  found(cluster: string, kind: KindOptions, name: ObjectName, object: KubeObject | undefined): void {
    const { primary } = this.#scope;
    if (!primary || resourceName(primary) !== resourceName(kind) || !this.isOwn(cluster, name)) return;
    this.#ownIsGoing = !object || object.metadata.deletionTimestamp !== undefined;
  }

  /** Notes that a list left an object out without its caller knowing. Nothing follows from the controller's outputs. */
  leftOut(error: MalformedError): void {
    const { mark } = this.#scope;
    if (!mark || !hasMark(error.object, mark)) this.#leftOut.push(error);
  }

  /** Throws if `object` may look unwanted only because a list left out the object that wants it. */
  checkDeletion(kind: KindOptions, object: KubeObject): void {
    const cause = this.#ownIsGoing ? undefined : this.#leftOut.find((error) => mayStemFrom(object, error));
    if (!cause) return;
    throw new Error(`${describeObject(kind, object.metadata)} is not deleted, as it may be wanted: ${cause.message}`);
  }
}

function mayStemFrom({ metadata }: KubeObject, { kind, object }: MalformedError): boolean {
  if (metadata.uid === object.metadata.uid) return false;
  const owners = metadata.ownerReferences?.filter((owner) => owner.kind === kind.kind) ?? [];
  return owners.length === 0 || owners.some(({ uid }) => uid === object.metadata.uid);
}
