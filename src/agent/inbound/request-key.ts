// Each retry of a phone or a browser is a trace of its own, and may reach another instance. Behind a load balancer its
// span does not even show the client's address, so the agent adds a hash by which the collector can match the repeats.
import { crc32 } from 'node:zlib';
import type { Attributes } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import type { HeaderReader } from '../../policy/classification.js';
import { idempotencyKeyOf } from '../outbound/http/request.js';

export function requestKeyOf(header: HeaderReader): Attributes | undefined {
  const key = idempotencyKeyOf(header);
  if (key) return { [ATTRIBUTE.requestKey]: crc32(key), [ATTRIBUTE.idempotencyKey]: true };
  const client = header('x-forwarded-for')?.split(',', 1)[0];
  return client ? { [ATTRIBUTE.requestKey]: crc32(client) } : undefined;
}
