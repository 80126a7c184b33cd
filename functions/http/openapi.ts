import type { HttpResponseInit } from '@azure/functions';
import * as z from 'zod';
import { version } from '../../package.json';
import { problemSchema } from '../../shared/api';
import { jsonSchemaOf } from '../../shared/document/json-schema';
import { GarboardError } from '../../shared/errors';
import { kinds } from '../../shared/kinds';
import type { Exchange, Route } from './route';

const kindNames = Object.keys(kinds) as (keyof typeof kinds)[];

export function getSchema({ params }: Exchange): HttpResponseInit {
  const kind = kindNames.find((name) => name === params.kind);
  if (kind) return { jsonBody: jsonSchemaOf(kind) };
  const remedy = `The kinds are ${kindNames.join(', ')}.`;
  throw new GarboardError({ code: 'not-found', subject: params.kind, cause: 'there is no such kind', remedy });
}

export function openApiDocument(routes: Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[`/${route.path}`] ??= {})[route.method.toLowerCase()] = operationOf(route);
  const documents = kindNames.map((kind) => [kind, { ...jsonSchemaOf(kind), $id: `schemas/${kind}` }]);
  return {
    openapi: '3.1.0',
    info: { title: 'Garboard', version },
    servers: [{ url: '/api' }],
    paths,
    components: {
      securitySchemes: { key: { type: 'http', scheme: 'bearer' } },
      schemas: { Problem: z.toJSONSchema(problemSchema), ...Object.fromEntries(documents) },
    },
  };
}

function operationOf({ id, path, access, summary, query = {}, body, answer }: Route): object {
  const text = { type: 'string' };
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: 'path', required: true }));
  const inQuery = Object.entries(query).map(([name, description]) => ({ name, in: 'query', description }));
  const schema = answer.schema ? z.toJSONSchema(answer.schema) : answer.contentType ? text : { type: 'object' };
  const documents = kindNames.filter((kind: string) => (kind === 'app') === (body?.of === 'app'));
  const takes = typeof body?.of === 'object' ? z.toJSONSchema(body.of) : { oneOf: documents.map(reference) };
  return {
    operationId: id,
    summary,
    security: access === 'public' ? [] : [{ key: [access] }],
    parameters: [...inPath, ...inQuery].map((parameter) => ({ ...parameter, schema: text })),
    requestBody: body && { required: body.required, content: { 'application/json': { schema: takes } } },
    responses: {
      [answer.status]: { description: 'Success', content: { [answer.contentType ?? 'application/json']: { schema } } },
      default: { description: 'A problem', content: { 'application/problem+json': { schema: reference('Problem') } } },
    },
  };
}

function reference(name: string): object {
  return { $ref: `#/components/schemas/${name}` };
}
