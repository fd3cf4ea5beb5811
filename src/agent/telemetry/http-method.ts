// A caller can make up a method, so the conventions put all unknown ones under one name.
import type { Attributes } from '@opentelemetry/api';

const STANDARD = 'GET,HEAD,POST,PUT,PATCH,DELETE,CONNECT,OPTIONS,TRACE,QUERY';
const listed = process.env.OTEL_INSTRUMENTATION_HTTP_KNOWN_METHODS?.trim() || STANDARD;
const KNOWN = new Set(listed.split(',').map((method) => method.trim()));

export function spanNameOf(method: string): string {
  return KNOWN.has(method) ? method : 'HTTP';
}

export function methodAttributes(method: string): Attributes {
  return KNOWN.has(method)
    ? { 'http.request.method': method }
    : { 'http.request.method': '_OTHER', 'http.request.method_original': method };
}
