// The service's name, as OpenTelemetry's variables give it, for the `service` label and our own spans.
import { basename } from 'node:path';

function fromResourceAttributes(): string | undefined {
  const name = /(?:^|,)\s*service\.name\s*=([^,]*)/.exec(process.env.OTEL_RESOURCE_ATTRIBUTES ?? '')?.[1];
  try {
    return name && decodeURIComponent(name.trim());
  } catch {
    return name;
  }
}

/** `hostResource` is that of the application's SDK, whose name serves where the variables give none. */
export function serviceName(hostResource?: Readonly<Record<string, unknown>>): string {
  return (
    process.env.OTEL_SERVICE_NAME?.trim() ||
    fromResourceAttributes() ||
    process.env.DD_SERVICE?.trim() ||
    hostResource?.['service.name']?.toString() ||
    `unknown_service:${basename(process.argv0)}`
  );
}
