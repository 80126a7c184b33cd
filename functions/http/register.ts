import { app, type HttpRequest, type HttpResponseInit, type InvocationContext } from '@azure/functions';
import * as df from 'durable-functions';
import type { Services } from '../../activities/services';
import { GarboardError, messageOf } from '../../shared/errors';
import { authenticate } from './keys';
import { problemResponse, toProblem } from './problem';
import type { Exchange, Route } from './route';
import { routes } from './routes';

/** The SDK puts names and ids into URLs as they are, so only these characters may reach it. */
const NAME_OR_ID = /^[a-z0-9][a-z0-9.-]{0,79}$/;

const SAFE_HEADERS = { 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' };

export function registerRoutes(services: Services): void {
  for (const route of routes) {
    app.http(route.id, {
      route: route.path,
      methods: [route.method],
      // The app checks keys itself: `func start` checks none.
      authLevel: 'anonymous',
      extraInputs: [df.input.durableClient()],
      handler: async (request, context) => {
        const response = await answer(route, request, context, services);
        return { ...response, headers: { ...SAFE_HEADERS, ...(response.headers as Record<string, string>) } };
      },
    });
  }
}

async function answer(
  route: Route,
  request: HttpRequest,
  context: InvocationContext,
  services: Services,
): Promise<HttpResponseInit> {
  try {
    const key = authenticate(request.headers.get('authorization'), route.access);
    const [params, query] = [paramsOf(request), queryOf(request, route)];
    return await route.handle({ request, params, query, key, services, client: df.getClient(context) });
  } catch (error) {
    if (error instanceof GarboardError) return problemResponse(toProblem(error.failure));
    // The SDK's errors name its management URLs, so the caller gets none of the text.
    context.error(`${route.id}, invocation ${context.invocationId}: ${messageOf(error)}`);
    const remedy = `The service's log has the cause, under invocation ${context.invocationId}.`;
    return problemResponse(toProblem({ code: 'unexpected', subject: 'the service', cause: 'it failed', remedy }));
  }
}

function paramsOf({ params }: HttpRequest): Exchange['params'] {
  const malformed = Object.values(params).find((value) => !NAME_OR_ID.test(value));
  if (malformed === undefined) return params as Exchange['params'];
  throw new GarboardError({
    code: 'bad-request',
    subject: JSON.stringify(malformed.slice(0, 80)),
    cause: 'a name has only lower-case letters, digits and hyphens, and at most 63 of them',
  });
}

function queryOf({ url }: HttpRequest, route: Route): Exchange['query'] {
  // Microsoft's host hands over `request.query` as a map, in which a repeated parameter does not show.
  const query = new URL(url).searchParams;
  const known = Object.keys(route.query ?? {});
  for (const name of query.keys()) {
    const cause = !known.includes(name) ? 'this route has no such parameter' : 'it is given more than once';
    const remedy = known.length > 0 ? `It takes ${known.join(', ')}, each once.` : undefined;
    if (known.includes(name) && query.getAll(name).length === 1) continue;
    throw new GarboardError({ code: 'bad-request', subject: `?${name}`, cause, remedy });
  }
  return Object.fromEntries(query);
}
