// A gRPC service of JSON messages, so that no test needs a .proto file.
const serialize = (message) => Buffer.from(JSON.stringify(message));
const deserialize = (bytes) => JSON.parse(bytes);
const method = (name, requestStream, responseStream) => ({
  path: `/shop.Stock/${name}`,
  requestStream,
  responseStream,
  requestSerialize: serialize,
  requestDeserialize: deserialize,
  responseSerialize: serialize,
  responseDeserialize: deserialize,
});

exports.STOCK = {
  get: { ...method('Get', false, false), options: { idempotency_level: 'NO_SIDE_EFFECTS' } },
  list: method('List', false, true),
  add: method('Add', true, false),
  chat: method('Chat', true, true),
};

/** Channel options that turn on the library's own retries, four attempts in all. */
exports.BUILT_IN_RETRIES = {
  'grpc.service_config': JSON.stringify({
    methodConfig: [
      {
        name: [{ service: 'shop.Stock' }],
        retryPolicy: {
          maxAttempts: 4,
          initialBackoff: '0.002s',
          maxBackoff: '0.002s',
          backoffMultiplier: 1,
          retryableStatusCodes: ['UNAVAILABLE'],
        },
      },
    ],
  }),
};
