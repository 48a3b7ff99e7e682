import { type ChosenContext, chooseContext, contextNames, currentContext } from './kubeconfig/context.ts';
import { credentialsOf, inEffect } from './kubeconfig/credentials.ts';
import { type KubeconfigDocument, KubeconfigError, parseKubeconfig } from './kubeconfig/document.ts';
import type { Credentials } from './transport.ts';

const ORIGIN = 'the kubeconfig';

/**
 * Reads a kubeconfig that is kept as a secret. It takes the context called `preferred` if there is one, which lets one
 * secret give each function an identity of its own, and otherwise the current context.
 */
export async function credentialsFromKubeconfig(text: string, preferred: string): Promise<Credentials> {
  try {
    // Good JSON spares a cold start the YAML parser. All else goes to it, as only it knows the line of a mistake.
    return credentialsIn({ origin: ORIGIN, value: JSON.parse(text.trim()) }, preferred);
  } catch {
    return credentialsIn(await parseKubeconfig(text, ORIGIN), preferred);
  }
}

function credentialsIn(document: KubeconfigDocument, preferred: string): Credentials {
  const name = contextNames([document]).includes(preferred) ? preferred : currentContext(document);
  if (!name) throw new KubeconfigError(`${ORIGIN} has no current context and none called ${preferred}`);
  return credentialsOf(selfContained(inEffect(chooseContext([document], name))));
}

/** A function has none of the files and programs of the machine that the kubeconfig came from. */
function selfContained({ cluster, user }: ChosenContext): ChosenContext {
  const noFile = (field: string): string => `a secret cannot name a file; give ${field}`;
  if (cluster.fields['certificate-authority']) {
    throw cluster.problem('certificate-authority', noFile('certificate-authority-data'));
  }
  if (!user) return { cluster };
  if (user.fields.tokenFile) throw user.problem('tokenFile', noFile('token'));
  for (const field of ['client-certificate', 'client-key'] as const) {
    if (user.fields[field]) throw user.problem(field, noFile(`${field}-data`));
  }
  if (user.fields.exec) throw user.problem('exec', 'a function cannot run a plugin; it needs token or client-key-data');

  const oidc = user.fields['auth-provider']?.config;
  if (!oidc) return { cluster, user };
  if (oidc['refresh-token'] || !oidc['id-token']) {
    throw user.problem('auth-provider', 'a function cannot store refreshed tokens; give token, or id-token alone');
  }
  return { cluster, user: { ...user, fields: { ...user.fields, token: oidc['id-token'] } } };
}
