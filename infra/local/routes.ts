import { functionsOf, type App, type AppFunction } from './app';
import { invoke, messageOf } from './invoke';
import { unsupported } from './limits';
import type { Runtime } from './runtime';
import { checked, HttpError, type Reply, type Request } from './server';

const maxBodyBytes = 16 * 1024 * 1024;
// Azure's front end gives up on a request after this long.
const maxAnswerMs = 230_000;

export interface Route {
  target: AppFunction;
  pattern: RegExp;
}

export function routesOf(app: App): Route[] {
  return functionsOf(app, 'http').map((target) => {
    const { route = target.name, authLevel = 'anonymous' } = target.trigger;
    if (authLevel !== 'anonymous') throw unsupported(`the auth level '${authLevel}' of function '${target.name}'`);
    if (/^admin/i.test(route)) throw new Error(`The route '${route}' conflicts with the Functions host's own routes.`);
    const segments = `${app.settings.routePrefix}/${route}`.split('/').filter(Boolean);
    return { target, pattern: new RegExp(`^${segments.map(segmentPattern).join('')}/?$`, 'i') };
  });
}

function segmentPattern(segment: string): string {
  if (!/[{}]/.test(segment)) return `/${segment.replace(/\W/g, '\\$&')}`;
  const [, rest, name, optional] = /^\{(\*{0,2})(\w+)(\??)\}$/.exec(segment) ?? [];
  if (!name) throw unsupported(`the route segment ${segment}`);
  return rest ? `(?:/(?<${name}>.+))?` : `(?:/(?<${name}>[^/]+))${optional}`;
}

/** Like Microsoft's host, takes the first match, not the most specific one. */
export async function serveRoute(runtime: Runtime, routes: Route[], request: Request): Promise<Reply> {
  const { method, url, headers } = request;
  const route = routes.find(
    ({ target, pattern }) => (target.trigger.methods?.includes(method) ?? true) && pattern.test(url.pathname),
  );
  if (!route) throw new HttpError(404, 'No route has this method and path.');
  const params: Record<string, string> = {};
  for (const [name, value] of Object.entries(route.pattern.exec(url.pathname)?.groups ?? {})) {
    // ASP.NET decodes everything but a slash.
    if (value) params[name] = checked(() => decodeURIComponent(value.replace(/%(2f)/gi, '%25$1')));
  }
  const bytes = await request.body(maxBodyBytes);
  try {
    // Microsoft's host passes on only a body whose length was announced.
    const body = Number(headers['content-length']) > 0 ? { bytes } : undefined;
    const http = { method, url: url.href, headers, params, body };
    const settings = {
      ...runtime.settings,
      functionTimeoutMs: Math.min(runtime.settings.functionTimeoutMs, maxAnswerMs),
    };
    const response = (await invoke({ ...runtime, settings }, route.target, { http }))?.http;
    if (response?.cookies?.length) throw unsupported('cookies');
    return { status: Number(response?.statusCode ?? 204), headers: response?.headers, body: response?.body?.bytes };
  } catch (error) {
    runtime.log('error', `Function '${route.target.name}' failed: ${messageOf(error)}`);
    throw new HttpError(500, `Function '${route.target.name}' failed. The host's log has the cause.`);
  }
}
