import type { HttpRequest, HttpResponseInit } from '@azure/functions';
import type * as df from 'durable-functions';
import type * as z from 'zod';
import type { Services } from '../../activities/services';

/** One request, from a caller whose key has been checked. */
export interface Exchange {
  request: HttpRequest;
  /** The parts of the route's template. Each is a well-formed name or id. */
  params: Record<'name' | 'app' | 'id' | 'kind', string>;
  query: Partial<Record<string, string>>;
  /** The name of the caller's key. */
  key: string;
  client: df.DurableClient;
  services: Services;
}

/** One row of the table that yields registration, authentication and the OpenAPI document. */
export interface Route {
  /** The function's name, and the OpenAPI operation id. */
  id: string;
  method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  /** Under `/api/`. */
  path: string;
  access: 'public' | 'read' | 'admin';
  summary: string;
  /** Each parameter, and what it does. Any other is refused. */
  query?: Record<string, string>;
  /** Each request header that it honours, and what that does. */
  headers?: Record<string, string>;
  /** A document, or what a schema describes. */
  body?: { of: 'cluster' | 'app' | z.ZodType; required: boolean };
  /** `mayOutlast`: if the work takes longer than a request may, the answer is 202 with its operation. */
  answer: { status: 200 | 202; schema?: z.ZodType; contentType?: string; mayOutlast?: boolean };
  handle(exchange: Exchange): Promise<HttpResponseInit> | HttpResponseInit;
}
