import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { SetupError } from './setup-error.js';

export interface Certificate {
  cert: Buffer;
  key: Buffer;
}

/** Reads a PEM certificate and its key, and checks that they belong together. */
export function readCertificate(files: { cert: string; key: string }): Certificate {
  try {
    const certificate = { cert: readFileSync(files.cert), key: readFileSync(files.key) };
    createSecureContext(certificate);
    return certificate;
  } catch (error) {
    throw new SetupError(
      `Cannot serve TLS from ${files.cert} and ${files.key}: ${(error as Error).message}. ` +
        'Give a PEM certificate and its unencrypted PEM key.',
    );
  }
}
