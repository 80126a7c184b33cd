import ipaddr from 'ipaddr.js';

export type Family = 'IPv4' | 'IPv6';

export const ADDRESS_BITS: Record<Family, number> = { IPv4: 32, IPv6: 128 };

// ipaddr.js also takes `10.1`, and reads `010.1.1.1` as octal. Go, and so k3s, takes neither.
const DOTTED_QUAD = /^(0|[1-9]\d{0,2})(\.(0|[1-9]\d{0,2})){3}$/;
const HEX_GROUPS = /^[0-9a-f:]{2,39}$/i;
const HOST_NAME = /^(?=.{1,253}$)\w([\w-]{0,61}\w)?(\.\w([\w-]{0,61}\w)?)*$/;

/** An address in its one shortest form, so that equal addresses are equal text. */
export function parseIp(text: string): string | undefined {
  if (DOTTED_QUAD.test(text)) return ipaddr.IPv4.isValid(text) ? text : undefined;
  return HEX_GROUPS.test(text) && ipaddr.IPv6.isValid(text) ? ipaddr.IPv6.parse(text).toRFC5952String() : undefined;
}

/** A range in its one shortest form, with the host bits cleared. */
export function parseCidr(text: string): string | undefined {
  const [, address = '', prefix] = /^([^/]+)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  if (!parseIp(address) || Number(prefix) > ADDRESS_BITS[familyOf(address)]) return undefined;
  return `${ipaddr[familyOf(address)].networkAddressFromCIDR(text).toString()}/${prefix}`;
}

/** An address, with or without brackets, or a DNS name in lower case. */
export function parseHost(text: string): string | undefined {
  const ip = parseIp(text.replace(/^\[(.*)\]$/, '$1'));
  if (ip) return ip;
  const name = text.replace(/\.$/, '').toLowerCase();
  return HOST_NAME.test(name) && !/^[\d.]+$/.test(name) ? name : undefined;
}

/** Of an address or a range. */
export function familyOf(address: string): Family {
  return address.includes(':') ? 'IPv6' : 'IPv4';
}

export function prefixLength(cidr: string): number {
  return Number(cidr.split('/')[1]);
}

export function cidrContains(cidr: string, ip: string): boolean {
  return familyOf(cidr) === familyOf(ip) && ipaddr.parse(ip).match(ipaddr.parseCIDR(cidr));
}

export function cidrsOverlap(a: string, b: string): boolean {
  const start = (cidr: string): string => cidr.slice(0, cidr.indexOf('/'));
  return cidrContains(a, start(b)) || cidrContains(b, start(a));
}

/** Whether another machine can send to it: it is not loopback, multicast or the like. */
export function isRoutable(ip: string): boolean {
  return !['unspecified', 'loopback', 'multicast', 'broadcast'].includes(ipaddr.parse(ip).range());
}

export function hostAndPort(host: string, port: number): string {
  return familyOf(host) === 'IPv6' ? `[${host}]:${port}` : `${host}:${port}`;
}
