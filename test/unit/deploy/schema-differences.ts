import type { Schema } from '../../../infra/manifests/structural.ts';

/** Whether our value for a keyword lets through all that theirs does. Theirs is `undefined` if they have none. */
const NO_STRICTER = {
  required: (ours, theirs = []) => ours.every((field) => theirs.includes(field)),
  enum: (ours, theirs) => theirs?.every((value) => ours.includes(value)),
  ...Object.fromEntries(['minimum', 'minLength', 'minItems'].map((bound) => [bound, (ours, theirs) => ours <= theirs])),
  ...Object.fromEntries(['maximum', 'maxLength', 'maxItems'].map((bound) => [bound, (ours, theirs) => ours >= theirs])),
  'x-kubernetes-list-type': (ours, theirs) => ours === 'atomic' || ours === theirs,
};

const SAME = ['type', 'format', 'pattern', 'default', 'x-kubernetes-list-map-keys', 'x-kubernetes-validations'];

/** Each way in which our schema would drop a field of theirs, add one, or refuse an object that theirs takes. */
export function differences(ours: Schema, theirs: Schema, path: string): string[] {
  const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
  const stricter = Object.entries(ours)
    .filter(([keyword, value]) => {
      if (SAME.includes(keyword)) return !same(value, theirs[keyword]);
      return keyword in NO_STRICTER && !NO_STRICTER[keyword](value, theirs[keyword]);
    })
    .map(
      ([keyword, value]) => `${path}: ${keyword} is ${JSON.stringify(value)}, not ${JSON.stringify(theirs[keyword])}`,
    );

  const [mine, upstream] = [ours, theirs].map(childrenOf);
  const children = [...new Set([...Object.keys(mine), ...Object.keys(upstream)])].flatMap((name) => {
    if (mine[name] && upstream[name]) return differences(mine[name], upstream[name], `${path}.${name}`);
    if (mine[name]) return `${path}.${name}: upstream has no such field`;
    return ours['x-kubernetes-preserve-unknown-fields'] ? [] : `${path}.${name}: it would be dropped`;
  });
  return [...stricter, ...children];
}

function childrenOf({ properties, items, additionalProperties }: Schema): Record<string, Schema> {
  return { ...properties, ...(items && { '[]': items }), ...(additionalProperties && { '*': additionalProperties }) };
}
