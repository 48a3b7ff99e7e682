import * as z from 'zod';

// Every field of client-go's Config that bears on a connection. Like kubectl, these pass over fields they do not know.

/** To Go, a field that is null or empty is absent, and the `!!binary` that Python writes for bytes is text. */
function asGoReads(value: unknown): unknown {
  if (typeof value !== 'object' || Array.isArray(value)) return value ?? {};
  const present = Object.entries(value ?? {}).filter(([, field]) => field !== null && field !== '');
  return Object.fromEntries(present.map(([name, field]) => [name, Buffer.isBuffer(field) ? field.toString() : field]));
}

function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess(asGoReads, z.object(shape));
}

const Text = z.string().optional();
const Texts = z.array(z.string()).optional();
/** kubectl reads YAML 1.1, in which `yes` and `off` are booleans. */
const Flag = z.union([z.boolean(), z.stringbool()], 'expected true or false').optional();
const Base64 = z
  .string()
  .transform((text) => text.replace(/\s/g, ''))
  .pipe(z.base64('expected base64'))
  .optional();

export const Cluster = fields({
  server: z.string(),
  'tls-server-name': Text,
  'insecure-skip-tls-verify': Flag,
  'certificate-authority': Text,
  'certificate-authority-data': Base64,
  'proxy-url': Text,
  'disable-compression': Flag,
  extensions: z.array(fields({ name: Text, extension: z.unknown().optional() })).optional(),
});
export type Cluster = z.output<typeof Cluster>;

const Exec = fields({
  apiVersion: z.enum(['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1']),
  command: z.string(),
  args: Texts,
  env: z.array(fields({ name: z.string(), value: Text })).optional(),
  installHint: Text,
  provideClusterInfo: Flag,
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always']).optional(),
});
export type Exec = z.output<typeof Exec>;

const AuthProvider = fields({
  name: z.literal('oidc', 'expected oidc; kubectl has dropped the other providers for exec plugins'),
  config: fields({
    'id-token': Text,
    'refresh-token': Text,
    'idp-issuer-url': z.url(),
    'idp-certificate-authority': Text,
    'idp-certificate-authority-data': Base64,
    'client-id': z.string(),
    'client-secret': Text,
  }),
});
export type OidcConfig = z.output<typeof AuthProvider>['config'];

export const User = fields({
  token: Text,
  tokenFile: Text,
  username: Text,
  password: Text,
  'client-certificate': Text,
  'client-certificate-data': Base64,
  'client-key': Text,
  'client-key-data': Base64,
  as: Text,
  'as-uid': Text,
  'as-groups': Texts,
  'as-user-extra': z.record(z.string(), z.array(z.string()).nullable()).optional(),
  exec: Exec.optional(),
  'auth-provider': AuthProvider.optional(),
});
export type User = z.output<typeof User>;

/** Its `namespace` is a default for requests that name none, and each of ours does. */
export const Context = fields({ cluster: z.string(), user: Text });
