import { isSecretRef, markSecret } from '../secrets';

const SECRET_NAME = /(password|passwd|secret|token|credentials?|signature|(api|access|secret|private|join)[-_]?key)$/i;

/** Whether a setting of this name holds a secret itself. `token-file` does not. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** Leaves alone what is empty or already marked. */
export function markOnce(value: string): string {
  return value === '' || value.includes('\0') ? value : markSecret(value);
}

/** Marks the credentials in `user:password@host`, or in `token@host`. */
export function markUserInfo(address: string): string {
  // The last `@`, since passwords in connection strings are often not escaped.
  const end = address.lastIndexOf('@');
  const userInfo = address.slice(0, Math.max(end, 0));
  const start = isSecretRef(userInfo) ? 0 : userInfo.indexOf(':') + 1;
  return end < 0 ? address : address.slice(0, start) + markOnce(userInfo.slice(start)) + address.slice(end);
}

/** Marks the credentials of a URL in `text`. The rest stays readable in plans. */
export function markUrlSecrets(text: string): string {
  const start = text.indexOf('://') + 3;
  if (start < 3) return text;
  const [address = '', ...parameters] = text.slice(start).split(/(?=[?&][\w-]+=)/);
  const isSecret = (parameter: string): boolean => isSecretName(parameter.slice(1, parameter.indexOf('=')));
  // An `@` from the first secret parameter on is part of a value, not the end of the credentials.
  const tail = parameters.splice(parameters.some(isSecret) ? parameters.findIndex(isSecret) : parameters.length);
  const marked = tail.map((parameter) => (isSecret(parameter) ? parameter.replace(/(?<==).*/s, markOnce) : parameter));
  return text.slice(0, start) + markUserInfo(address + parameters.join('')) + marked.join('');
}
