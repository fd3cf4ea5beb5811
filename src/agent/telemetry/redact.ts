/** The query values that OpenTelemetry's conventions name as secrets. */
const SECRET =
  /(^|[?&])(sig|Signature|AWSAccessKeyId|X-Goog-Signature|X-Amz-(?:Signature|Credential|Security-Token))=[^&]*/g;

export function redactQuery(path: string): string {
  return path.includes('=') ? path.replace(SECRET, '$1$2=REDACTED') : path;
}
