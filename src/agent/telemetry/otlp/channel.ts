// A destination's way of packing and sending an encoded request. gRPC and gzip load only when they are used.
import type { Destination } from './destination.js';
import type * as Grpc from './grpc.js';
import { httpTransport } from './http.js';
import type { Transport } from './transport.js';

const grpc = () => require('./grpc.js') as typeof Grpc;
const zlib = () => require('node:zlib') as typeof import('node:zlib');

export function transportTo(destination: Destination): Transport {
  return destination.protocol === 'grpc' ? grpc().grpcTransport(destination) : httpTransport(destination);
}

export function bodyFor({ protocol, isCompressed }: Destination, message: Uint8Array): Uint8Array {
  const packed = isCompressed ? zlib().gzipSync(message) : message;
  return protocol === 'grpc' ? grpc().framed(packed, isCompressed) : packed;
}
