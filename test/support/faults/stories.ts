import { type InputName, type State, stateOf } from './tenant.ts';

/** One change of one input, which a controller answers with a fixed series of writes. */
export interface Story {
  readonly controller: string;
  readonly name: string;
  readonly before: State;
  readonly change: State;
}

/** The stories of `subject` being created and deleted among `others`, and of one `edit`. */
function storiesOf(controller: string, subject: InputName, others: InputName[], edit: State): Story[] {
  const all = stateOf([subject, ...others]);
  return [
    { controller, name: `${subject} created`, before: stateOf(others), change: stateOf([subject]) },
    { controller, name: `${Object.keys(edit)} changed`, before: all, change: edit },
    { controller, name: `${subject} deleted`, before: all, change: { [subject]: undefined } },
  ];
}

const EXPORTED: InputName[] = ['eastCart', 'eastSlice', 'eastSpareSlice'];

export const STORIES: readonly Story[] = [
  ...storiesOf('quota', 'quota', ['podA'], { podA: undefined }),
  // A Location takes its outputs with it, so its deletion has no write.
  ...storiesOf('location', 'location', ['targetA'], { location: 'b' }).slice(0, 2),
  ...storiesOf('service-endpoints', 'shop', ['podA'], { shop: 'v2' }),
  ...storiesOf('service-report', 'billing', [], { billing: 'green' }),
  ...storiesOf('service-export', 'eastExport', EXPORTED, { eastCart: undefined }),
  ...storiesOf('service-import', 'eastExport', EXPORTED, { eastCart: [80, 443] }),
  ...storiesOf('dns', 'webEndpoints', ['webService'], { webService: ['203.0.113.9'] }),
];
