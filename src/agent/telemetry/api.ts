// OpenTelemetry's API, which a process with tracing off never loads.
import type * as Api from '@opentelemetry/api';

export const SPAN_KIND = { server: 1, client: 2, consumer: 4 } as const;

let loadedApi: typeof Api | undefined;

export function api(): typeof Api {
  loadedApi ??= require('@opentelemetry/api') as typeof Api;
  return loadedApi;
}
