/** The messages with which an OTLP server answers, for decoding the collector's by the book. */
import { parse } from 'protobufjs';

const { root } = parse(`
  syntax = "proto3";
  message TraceResponse { PartialSuccess partial_success = 1; }
  message PartialSuccess { int64 rejected_spans = 1; string error_message = 2; }
  message Status { int32 code = 1; string message = 2; repeated Detail details = 3; }
  message Detail { string type_url = 1; bytes value = 2; }
  message RetryInfo { Duration retry_delay = 1; }
  message Duration { int64 seconds = 1; }
`);

export const TraceResponse = root.lookupType('TraceResponse');
export const Status = root.lookupType('Status');
export const RetryInfo = root.lookupType('RetryInfo');
