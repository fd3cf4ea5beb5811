/**
 * The part of OpenTelemetry's Open Agent Management Protocol that control uses. Commands, packages and
 * connection settings are left out, so an agent cannot even read an offer of them.
 */
import { decode, encode, type MessageType, type ProtobufMessage } from './protobuf.js';

export const OPAMP_PATH = '/v1/opamp';
export const INSTANCE_UID_BYTES = 16;
export const MAX_MESSAGE_BYTES = 1024 * 1024;
/** Both ends take three missed heartbeats for a dead connection. */
export const HEARTBEAT_MS = 10_000;

export const AGENT_CAPABILITY = {
  reportsStatus: 0x1,
  acceptsRemoteConfig: 0x2,
  reportsEffectiveConfig: 0x4,
  reportsRemoteConfig: 0x1000,
  reportsHeartbeat: 0x2000,
} as const;
export const SERVER_CAPABILITY = {
  acceptsStatus: 0x1,
  offersRemoteConfig: 0x2,
  acceptsEffectiveConfig: 0x4,
} as const;
export const REQUEST_INSTANCE_UID = 0x1;
export const REPORT_FULL_STATE = 0x1;
export const CONFIG_STATUS = { applied: 1, failed: 3 } as const;
export const ERROR_TYPE = { badRequest: 1, unavailable: 2 } as const;

const KeyValue = { key: [1, 'string'], value: [2, { stringValue: [1, 'string'] }] } as const;
const ConfigFile = { body: [1, 'bytes'], contentType: [2, 'string'] } as const;
const ConfigMap = { configMap: [1, { key: [1, 'string'], value: [2, ConfigFile] }, 'repeated'] } as const;
const CustomCapabilities = { capabilities: [1, 'string', 'repeated'] } as const;
const CustomMessage = { capability: [1, 'string'], type: [2, 'string'], data: [3, 'bytes'] } as const;

export const AgentToServer = {
  instanceUid: [1, 'bytes'],
  sequenceNum: [2, 'uint'],
  agentDescription: [
    3,
    { identifyingAttributes: [1, KeyValue, 'repeated'], nonIdentifyingAttributes: [2, KeyValue, 'repeated'] },
  ],
  capabilities: [4, 'uint'],
  effectiveConfig: [6, { configMap: [1, ConfigMap] }],
  remoteConfigStatus: [
    7,
    { lastRemoteConfigHash: [1, 'bytes'], status: [2, 'uint'], errorMessage: [3, 'string'] },
  ],
  agentDisconnect: [9, {}],
  flags: [10, 'uint'],
  customCapabilities: [12, CustomCapabilities],
  customMessage: [13, CustomMessage],
} as const;
export type AgentToServer = ProtobufMessage<typeof AgentToServer>;

export const ServerToAgent = {
  instanceUid: [1, 'bytes'],
  errorResponse: [
    2,
    {
      type: [1, 'uint'],
      errorMessage: [2, 'string'],
      retryInfo: [3, { retryAfterNanoseconds: [1, 'uint'] }],
    },
  ],
  remoteConfig: [3, { config: [1, ConfigMap], configHash: [2, 'bytes'] }],
  flags: [6, 'uint'],
  capabilities: [7, 'uint'],
  agentIdentification: [8, { newInstanceUid: [1, 'bytes'] }],
  customCapabilities: [10, CustomCapabilities],
  customMessage: [11, CustomMessage],
} as const;
export type ServerToAgent = ProtobufMessage<typeof ServerToAgent>;

export type ConfigMap = ProtobufMessage<typeof ConfigMap>;

export function jsonConfig(name: string, content: unknown): ConfigMap {
  const value = { body: Buffer.from(JSON.stringify(content)), contentType: 'application/json' };
  return { configMap: [{ key: name, value }] };
}

export function configText(config: ConfigMap | undefined, name: string): string | undefined {
  const body = config?.configMap?.find(({ key }) => key === name)?.value?.body;
  return body && Buffer.from(body).toString();
}

type CustomMessage = ProtobufMessage<typeof CustomMessage>;
type CustomKind = { capability: string; type: string };

export function jsonMessage(kind: CustomKind, content: unknown): CustomMessage {
  return { ...kind, data: Buffer.from(JSON.stringify(content)) };
}

/** Undefined for a message of another kind. */
export function messageText(message: CustomMessage | undefined, kind: CustomKind): string | undefined {
  if (message?.capability !== kind.capability || message.type !== kind.type) return undefined;
  return Buffer.from(message.data ?? []).toString();
}

/** Over WebSocket, each message follows a header that is zero in this version of the protocol. */
const HEADER = Uint8Array.of(0);

export function toFrame<Type extends MessageType>(type: Type, message: ProtobufMessage<Type>): Buffer {
  return Buffer.concat([HEADER, encode(type, message)]);
}

export function fromFrame<Type extends MessageType>(type: Type, frame: Uint8Array): ProtobufMessage<Type> {
  if (frame[0] !== HEADER[0]) throw new RangeError('the header is not zero');
  return decode(type, frame.subarray(HEADER.length));
}
