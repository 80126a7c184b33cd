import type { HttpResponseInit } from '@azure/functions';
import * as z from 'zod';
import { version } from '../../package.json';
import { clusterSchema, operationSchema, problemSchema } from '../../shared/api';
import { jsonSchemaOf } from '../../shared/document/json-schema';
import { GarboardError } from '../../shared/errors';
import { kinds } from '../../shared/kinds';
import type { Exchange, Route } from './route';

const kindNames = Object.keys(kinds) as (keyof typeof kinds)[];

/** Those that a generated client should have one type for. */
const NAMED = { Problem: problemSchema, Operation: operationSchema, Cluster: clusterSchema };
const TEXT = { type: 'string' };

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
  const named = Object.entries(NAMED).map(([name, schema]) => [name, z.toJSONSchema(schema)]);
  return {
    openapi: '3.1.0',
    info: { title: 'Garboard', version },
    servers: [{ url: '/api' }],
    paths,
    components: {
      securitySchemes: { key: { type: 'http', scheme: 'bearer' } },
      schemas: Object.fromEntries([...named, ...documents]),
    },
  };
}

function operationOf({ id, path, access, summary, query = {}, headers = {}, body, answer }: Route): object {
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: 'path', required: true }));
  const inQuery = Object.entries(query).map(([name, description]) => ({ name, in: 'query', description }));
  const inHeaders = Object.entries(headers).map(([name, description]) => ({ name, in: 'header', description }));
  const documents = kindNames.filter((kind: string) => (kind === 'app') === (body?.of === 'app'));
  const takes = typeof body?.of === 'object' ? z.toJSONSchema(body.of) : { oneOf: documents.map(reference) };
  return {
    operationId: id,
    summary,
    security: access === 'public' ? [] : [{ key: [access] }],
    parameters: [...inPath, ...inQuery, ...inHeaders].map((parameter) => ({ ...parameter, schema: TEXT })),
    requestBody: body && { required: body.required, content: { 'application/json': { schema: takes } } },
    responses: {
      ...(answer.mayOutlast && { 202: responseOf({ status: 202, schema: operationSchema }) }),
      [answer.status]: responseOf(answer),
      default: { description: 'A problem', content: { 'application/problem+json': { schema: reference('Problem') } } },
    },
  };
}

function responseOf({ status, schema, contentType }: Route['answer']): object {
  const [name] = Object.entries(NAMED).find(([, named]) => named === schema) ?? [];
  const unnamed = schema ? z.toJSONSchema(schema) : contentType ? TEXT : { type: 'object' };
  const content = { [contentType ?? 'application/json']: { schema: name ? reference(name) : unnamed } };
  if (status === 200) return { description: 'Success', content };
  const headers = { Location: { description: 'Where to follow the operation.', required: true, schema: TEXT } };
  return { description: 'Accepted', headers, content };
}

function reference(name: string): object {
  return { $ref: `#/components/schemas/${name}` };
}
