import {
  Composer,
  CST,
  type Document,
  type ErrorCode,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  Lexer,
  LineCounter,
  Parser,
} from 'yaml';

export interface YamlLimits {
  readonly depth: number;
  /** Keys and list items, in all. What an alias stands for counts each time. */
  readonly entries: number;
}

export interface YamlProblem {
  readonly code: ErrorCode | 'PAST_LIMIT';
  /** But for `PAST_LIMIT`, it may quote the text. */
  readonly message: string;
  readonly line: number;
  readonly col: number;
}

export interface Yaml {
  /** What keeps the text from having a value. */
  readonly errors: readonly YamlProblem[];
  /** What the value leaves out: a repeated key's earlier value, an unknown tag, a second document. */
  readonly losses: readonly YamlProblem[];
  /** Likely causes of the errors, which the parser knows only by the confusion that follows from them. */
  readonly hints: readonly { readonly line: number; readonly advice: string }[];
  /** Call it only if there are no errors. */
  value(): unknown;
  /** The line of a field, or of the nearest one around it. */
  lineOf(path: readonly PropertyKey[]): number;
}

/** A problem whose place is still an offset. */
type Found = Pick<YamlProblem, 'code' | 'message'> & { readonly offset: number };

/** Reads YAML or JSON, and stops as soon as it is past a limit. */
export function parseYaml(source: string, limits: YamlLimits): Yaml {
  // YAML counts a lone CR as a line break, and the parser does not.
  const text = source.replace(/\r\n?/g, '\n');
  const lines = new LineCounter();
  const { tokens, excess } = tokenize(text, limits, lines);
  // The library's own check of keys compares each with every other.
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' });
  const [document, second] = [...composer.compose(tokens, true)] as [Document.Parsed, Document.Parsed?];

  const errors = excess ? [excess] : document.errors.map(found);
  const losses = document.warnings.map(found);
  if (second) losses.push({ code: 'MULTIPLE_DOCS', message: 'expected one YAML document', offset: second.range[0] });
  if (errors.length === 0) inspect(document, limits, errors, losses);

  const placed = ({ offset, ...problem }: Found): YamlProblem => ({ ...problem, ...lines.linePos(offset) });
  return {
    errors: errors.map(placed),
    losses: losses.map(placed),
    hints: excess ? [] : hintsFor(text),
    value: () => document.toJS({ maxAliasCount: -1 }),
    lineOf: (path) => lines.linePos(offsetOf(document.contents, path)).line,
  };
}

const found = ({ code, message, pos }: Document['errors'][number]): Found => ({ code, message, offset: pos[0] });

function pastLimit(size: YamlLimits, { depth, entries }: YamlLimits, offset: number): Found | undefined {
  const problem = (message: string): Found => ({ code: 'PAST_LIMIT', message, offset });
  if (size.depth > depth) return problem(`it nests more than ${depth} levels deep`);
  if (size.entries > entries) return problem(`it has more than ${entries.toLocaleString('en')} keys and list items`);
  return undefined;
}

const BLOCK_ENTRY = new Set(['map-value-ind', 'seq-item-ind', 'explicit-key-ind']);
const BLANK = new Set(['space', 'newline', 'comment']);
const COLLECTION = new Set(['block-map', 'block-seq', 'flow-collection']);

/** No sound text has so many tokens between two entries, and each would cost an error of its own. */
const MAX_STRETCH = 1000;

/** Counts no more than `inspect` will, but does so before the work of building the document. */
function tokenize(text: string, limits: YamlLimits, lines: LineCounter): { tokens: CST.Token[]; excess?: Found } {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  const tokens: CST.Token[] = [];
  let entries = 0;
  let stretch = { offset: 0, tokens: 0 };
  for (const lexeme of new Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme));
    const type = CST.tokenType(lexeme) ?? '';
    if (BLANK.has(type)) continue;
    const open = parser.stack.filter((token) => COLLECTION.has(token.type));
    const isEntry = open.at(-1)?.type === 'flow-collection' ? type === 'comma' : BLOCK_ENTRY.has(type);
    if (isEntry) entries++;
    stretch = isEntry ? { offset: parser.offset, tokens: 0 } : { ...stretch, tokens: stretch.tokens + 1 };

    const excess = pastLimit({ depth: open.length, entries }, limits, parser.offset);
    if (excess) return { tokens: [], excess };
    if (stretch.tokens > MAX_STRETCH) {
      return { tokens: [], excess: { code: 'UNEXPECTED_TOKEN', message: 'expected a value', offset: stretch.offset } };
    }
  }
  return { tokens: [...tokens, ...parser.end()] };
}

/** Finds repeated keys, and measures the value that the aliases would expand to without expanding them. */
function inspect(document: Document.Parsed, limits: YamlLimits, errors: Found[], losses: Found[]): void {
  const anchors = new Map<string, YamlLimits>();
  const startOf = (node: unknown): number => (isNode(node) && node.range?.[0]) || 0;

  function measure(node: unknown): YamlLimits {
    let size = { depth: 0, entries: 0 };
    if (isAlias(node)) {
      const message = `Unresolved alias: there is no anchor ${node.source} before it`;
      if (!anchors.has(node.source)) errors.push({ code: 'BAD_ALIAS', message, offset: startOf(node) });
      return anchors.get(node.source) ?? size;
    }
    if (!isNode(node)) return size;
    // An alias inside its own anchor makes a value of endless depth.
    if (node.anchor) anchors.set(node.anchor, { depth: Number.POSITIVE_INFINITY, entries: 0 });
    if (isCollection(node)) {
      const parts = node.items.flatMap((item) => (isPair(item) ? [item.key, item.value] : [item])).map(measure);
      size = {
        depth: 1 + parts.reduce((deepest, { depth }) => Math.max(deepest, depth), 0),
        entries: parts.reduce((sum, { entries }) => sum + entries, node.items.length),
      };
    }
    const excess = errors.length === 0 && pastLimit(size, limits, startOf(node));
    if (excess) errors.push(excess);
    if (node.anchor) anchors.set(node.anchor, size);

    const seen = new Set<unknown>();
    for (const { key } of isMap(node) ? node.items : []) {
      const name = isScalar(key) ? key.value : key;
      if (seen.has(name))
        losses.push({ code: 'DUPLICATE_KEY', message: 'Map keys must be unique', offset: startOf(key) });
      seen.add(name);
    }
    return size;
  }
  measure(document.contents);
}

function offsetOf(node: unknown, [step, ...rest]: readonly PropertyKey[], around = 0): number {
  if (step === undefined || !isCollection(node)) return around;
  const item = isMap(node) ? node.items.findLast(({ key }) => String(key) === step) : node.items[step as number];
  const [head, body] = isPair(item) ? [item.key, item.value] : [item, item];
  return isNode(head) ? offsetOf(body, rest, head.range?.[0]) : around;
}

/** What a copy from a web page or a chat brings along. */
const PASTED: readonly [RegExp, string][] = [
  [/^```/, 'a Markdown fence; remove it'],
  [/^ *\t/, 'indented with a tab; use spaces'],
  [/^[^#]*\u00A0/, 'a no-break space; use an ordinary one'],
];

function hintsFor(text: string): Yaml['hints'] {
  // JSON may be indented with tabs.
  const lines = text.trimStart().startsWith('{') ? [] : text.split('\n');
  return PASTED.flatMap(([pattern, advice]) => {
    const index = lines.findIndex((line) => pattern.test(line));
    return index < 0 ? [] : { line: index + 1, advice };
  });
}
