/** Host names and addresses, in the one spelling that a URL gives them. */
import { isIPv4, isIPv6 } from 'node:net';

/** Without the port. Undefined if it is more than a host and a port. */
export function hostnameOf(host: string): string | undefined {
  // A socket that takes both families writes an IPv4 address as an IPv6 one.
  const plain = host.replace(/^::ffff:(?=\d+\.)/i, '');
  const url = `http://${isIPv6(plain) ? `[${plain}]` : plain}`;
  return /[\s/\\@?#*]/.test(host) || !URL.canParse(url) ? undefined : new URL(url).hostname.replace(/\.$/, '');
}

export function isLoopback(host: string | undefined): boolean {
  const name = hostnameOf(host ?? '') ?? '';
  return name === 'localhost' || name === '[::1]' || (isIPv4(name) && name.startsWith('127.'));
}
