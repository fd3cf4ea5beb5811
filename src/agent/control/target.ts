// Where the agent connects for control, and how it signs in: as it does to send spans.
import { validateHeaderValue } from 'node:http';
import { OPAMP_PATH } from '../../conventions/control/opamp.js';
import { type Destination, destinationOf } from '../telemetry/otlp/destination.js';

export interface ControlTarget {
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly tls: Destination['tls'] | undefined;
}

/** Throws if the variables cannot be followed. */
export function controlTarget(): ControlTarget {
  const written = process.env.STORMGAUGE_CONTROL_URL?.trim() ?? '';
  if (!/^(?:http|ws)s?:\/\//i.test(written) || !URL.canParse(written))
    throw new Error('STORMGAUGE_CONTROL_URL is not a URL, such as http://collector:4318');
  const url = new URL(written);
  const path = url.pathname.replace(/\/+$/, '');
  url.pathname = path.endsWith(OPAMP_PATH) ? path : path + OPAMP_PATH;
  url.hash = '';

  const spans = destinationOf('traces');
  // The token comes first, since spans may go through another collector, which has another token or none.
  const token = process.env.STORMGAUGE_INGEST_TOKEN?.trim();
  const authorization = token ? `Bearer ${token}` : spans?.headers.authorization;
  if (authorization) validateHeaderValue('authorization', authorization);
  return { url, headers: authorization ? { authorization } : {}, tls: spans?.tls };
}
