import { BlockList, isIPv4, SocketAddress } from 'node:net';

/** The API server lets a Pod have these, and refuses a whole slice that lists one: unspecified, loopback, link-local. */
const REFUSED = new BlockList();
for (const [network, prefix] of [
  ['0.0.0.0', 32],
  ['127.0.0.0', 8],
  ['169.254.0.0', 16],
  ['224.0.0.0', 24],
  ['::', 127],
  ['fe80::', 10],
  ...Array.from({ length: 16 }, (_, flags) => [`ff${flags.toString(16)}2::`, 16] as const),
] as const) {
  REFUSED.addSubnet(network, prefix, isIPv4(network) ? 'ipv4' : 'ipv6');
}

/** A Pod's IP in the one spelling that a slice takes, with its family, or `undefined` if no slice may list it. */
export function endpointAddress(podIP: string): [family: string, ip: string] | undefined {
  // Kubernetes reads leading zeros as decimal, and an IPv4-mapped address as IPv4.
  const text = podIP.replace(/(?<=^|[.:])0+(?=\d+\.)|(?<=\.)0+(?=\d)/g, '');
  const parsed = SocketAddress.parse(text.includes(':') ? `[${text}]` : text);
  if (!parsed || REFUSED.check(parsed)) return undefined;
  const ip = parsed.address.replace(/^::ffff:(?=\d+\.)/, '');
  return [isIPv4(ip) ? 'IPv4' : 'IPv6', ip];
}
