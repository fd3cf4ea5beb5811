// An inbound request of any protocol, as a server adapter describes it.
import type { HeaderReader } from '../../policy/classification.js';

export interface InboundRequest {
  readonly method: string;
  /** With its query. */
  readonly path: string;
  readonly header: HeaderReader;
  /** The caller's address. */
  readonly peer: () => string | undefined;
  /** The socket, where each carries one request at a time. */
  readonly connection?: object | undefined;
  /** A deadline that the protocol itself carries. */
  readonly timeoutMs?: number | undefined;
}
