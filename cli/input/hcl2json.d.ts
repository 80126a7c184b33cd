// What is used of @cdktn/hcl2json. Its own types would bring the browser's globals into the whole project.
import type { ExpressionType } from '@cdktn/hcl2json/build/syntax-tree';

export function parse(file: string, text: string): Promise<Record<string, unknown>>;
export function getExpressionAst(file: string, expression: string): Promise<ExpressionType | null>;
