import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Writes a self-signed certificate for localhost, good for a day, into `folder`. */
export function makeCertificate(openssl: string, folder: string) {
  const [certFile, keyFile] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost';
  const names = ['-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
  execFileSync(openssl, [...request.split(' '), ...names, '-out', certFile, '-keyout', keyFile], {
    stdio: 'pipe',
  });
  return { certFile, keyFile, cert: readFileSync(certFile) };
}
