import type { Yaml, YamlProblem } from '../../settings/yaml.ts';

/** What is wrong with a kubeconfig. It never quotes the text, which holds credentials. */
export class KubeconfigError extends Error {
  override readonly name: string = 'KubeconfigError';
}

/** One kubeconfig, parsed and not yet checked. */
export interface KubeconfigDocument {
  /** A file's path, or words for a secret. */
  readonly origin: string;
  readonly value: unknown;
  lineOf?(path: readonly PropertyKey[]): number;
}

/** Room for thousands of clusters. */
const LIMITS = { depth: 64, entries: 200_000 };

/** The parser's own messages quote the text. */
const CAUSES: Partial<Record<YamlProblem['code'], string>> = {
  TAB_AS_INDENT: 'indented with a tab; use spaces',
  BAD_INDENT: 'wrong indentation, or a bracket that is not closed',
  BAD_ALIAS: 'an alias with no anchor; quote a value that begins with *',
  BAD_DQ_ESCAPE: 'a backslash that escapes nothing; use single quotes',
  BAD_SCALAR_START: 'a value that begins with a reserved character; quote it',
  BLOCK_AS_IMPLICIT_KEY: 'a key inside a value; check the indentation, or quote the value',
  MULTILINE_IMPLICIT_KEY: 'a line with no colon, or a value that was broken across lines',
  MISSING_CHAR: 'a closing quote, a colon, a comma or a space is missing',
  UNEXPECTED_TOKEN: 'text where none can stand',
};

/** As kubectl does, it takes the first YAML document and the last of a repeated key. */
export async function parseKubeconfig(text: string, origin: string): Promise<KubeconfigDocument> {
  const { parseYaml } = await import('../../settings/yaml.ts');
  const parse = (source: string): Yaml => parseYaml(source, LIMITS);
  const asWritten = parse(text);
  const { errors, hints, value, lineOf } = withLooseIndentation(text, asWritten, parse) ?? asWritten;
  const [error] = errors;
  if (error) {
    const cause = error.code === 'PAST_LIMIT' ? error.message : (CAUSES[error.code] ?? 'not valid YAML');
    const { line, advice } = hints.find((hint) => hint.line <= error.line + 1) ?? { line: error.line, advice: cause };
    throw new KubeconfigError(`${origin}, line ${line}: ${advice}`);
  }
  let parsed: unknown;
  try {
    parsed = value() ?? {};
  } catch {
    throw new KubeconfigError(`${origin}: a << merges something that is not a map`);
  }
  if (typeof parsed !== 'object' || Array.isArray(parsed)) {
    throw new KubeconfigError(`${origin}: expected a map with clusters and contexts, not a path, a list or base64`);
  }
  return { origin, value: parsed, lineOf };
}

/** Each costs a parse of the whole text. */
const MAX_LOOSE_LINES = 100;
const INDENT = ' '.repeat(40);

/**
 * Inside brackets and quotes kubectl takes any indentation, where YAML wants more than the key's. It means nothing
 * there, so this adds some to each line that lacks it. Returns nothing unless that was all that was wrong.
 */
function withLooseIndentation(text: string, asWritten: Yaml, parse: (source: string) => Yaml): Yaml | undefined {
  const lines = text.split(/\r\n?|\n/);
  let yaml = asWritten;
  for (let tries = 0; tries < MAX_LOOSE_LINES; tries++) {
    const [error] = yaml.errors;
    if (!error) return yaml;
    // A bracket is missed where the loose line begins, and a quote where the line before it ends.
    const isQuote = error.message.startsWith('Missing closing');
    if (!isQuote && !error.message.includes('sufficiently indented')) return undefined;
    const index = isQuote ? error.line : error.line - 1;
    if (lines[index] === undefined || lines[index].startsWith(INDENT)) return undefined;
    lines[index] = INDENT + lines[index];
    yaml = parse(lines.join('\n'));
  }
  return undefined;
}
