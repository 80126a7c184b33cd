import type * as z from 'zod';
import { list, map, object, optional } from '../document/structures';
import { boolean, secret, sourced, text } from '../document/values';
import { markRegistrySecrets } from './flags';

/** k3s's `registries.yaml`, under its own names. */
export function registriesSchema(): z.ZodType<Record<string, unknown>> {
  const mirror = object({
    endpoint: optional(list(text()), 'URLs to try, in order, before the registry itself.'),
    rewrite: optional(map(text()), 'Regular expressions for image names, each with its replacement.'),
  });
  const auth = object({
    username: optional(
      sourced((value) => value.trim()),
      'For basic authentication.',
    ),
    password: optional(secret(), 'For basic authentication.'),
    auth: optional(secret(), 'The base64 of `username:password`.'),
    identity_token: optional(secret(), 'A token that the registry exchanges for access.'),
  });
  const tls = object({
    ca_file: optional(text(), "The path, on each node, of the registry's CA."),
    cert_file: optional(text(), 'The path, on each node, of a client certificate.'),
    key_file: optional(text(), 'The path, on each node, of its key.'),
    insecure_skip_verify: optional(boolean(), "Do not check the registry's certificate.", false),
  });
  const config = object({ auth: optional(auth, 'Credentials.'), tls: optional(tls, 'TLS settings.') });
  return object({
    mirrors: optional(map(mirror, { nullIsEmpty: true }), 'By registry name. `"*"` stands for all others.'),
    configs: optional(map(config), 'By registry or endpoint, as `host` or `host:port`.'),
  }).transform(markRegistrySecrets);
}
