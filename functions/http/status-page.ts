import type { HttpResponseInit } from '@azure/functions';

/** The page holds no data: its script asks for a key and reads the API, like any other client. */
export async function getStatusPage(): Promise<HttpResponseInit> {
  const { html, scriptHash, styleHash } = (await import('../../ui/index.html')).default;
  const policy = [
    "default-src 'none'",
    `script-src '${scriptHash}'`,
    `style-src '${styleHash}'`,
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // No text can become markup, even by a slip in the page's own code.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  const headers = {
    'Content-Type': 'text/html; charset=utf-8',
    'Content-Security-Policy': policy.join('; '),
    'Referrer-Policy': 'no-referrer',
  };
  return { headers, body: html };
}
