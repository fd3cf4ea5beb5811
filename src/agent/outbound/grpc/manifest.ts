import type { Adapter } from '../../manifest/adapter.js';

export const grpc: Adapter = {
  name: '@grpc/grpc-js',
  kind: 'client',
  versions: { oldest: '1.9', newest: '1' },
  files: {
    '@grpc/grpc-js/build/src/channel.js': () => require('./install.js').patchChannel,
    '@grpc/grpc-js/build/src/client-interceptors.js': () => require('./install.js').patchCalls,
    '@grpc/grpc-js/build/src/make-client.js': () => require('./install.js').patchDefinitions,
    '@grpc/grpc-js/build/src/retrying-call.js': () => require('./install.js').patchRetries,
    '@grpc/grpc-js/build/src/server.js': () => require('../../inbound/grpc.js').patchServer,
  },
};
