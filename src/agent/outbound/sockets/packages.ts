// Packages that open sockets, but are no clients of the application's dependencies.

/** They connect for an HTTP request, which the agent counts as a request. */
export const HTTP_PACKAGES =
  /^(?:undici|(?:@[\w-]+\/)?(?:[\w-]+-)?proxy-agent|@npmcli\/agent|tunnel(?:-agent)?)$/;

/** Tracers, loaders and process managers, which talk to their own back ends. */
export const TOOL_PACKAGES =
  /^(?:(?:@opentelemetry|@sentry|@datadog|@instana|@newrelic|@pm2)\/.*|dd-trace|dc-polyfill|newrelic|elastic-apm-node|pm2(?:-axon)?|tsx)$/;
