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

export function serviceName(): string {
  return (
    process.env.OTEL_SERVICE_NAME?.trim() ||
    fromResourceAttributes() ||
    `unknown_service:${basename(process.argv0)}`
  );
}
