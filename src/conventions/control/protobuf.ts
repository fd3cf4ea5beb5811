/** Protobuf for a few small messages, described as tables, so that the agent needs no protobuf library. */

export interface MessageType {
  readonly [field: string]: Field;
}
type Field = readonly [id: number, type: 'uint' | 'string' | 'bytes' | MessageType, rule?: 'repeated'];

type Value<Type> = Type extends 'uint'
  ? number
  : Type extends 'string'
    ? string
    : Type extends 'bytes'
      ? Uint8Array
      : Type extends MessageType
        ? ProtobufMessage<Type>
        : never;

export type ProtobufMessage<Type extends MessageType> = {
  -readonly [Name in keyof Type]?:
    | (Type[Name][2] extends 'repeated' ? Value<Type[Name][1]>[] : Value<Type[Name][1]>)
    | undefined;
};

const VARINT = 0;
const FIXED64 = 1;
const DELIMITED = 2;
const FIXED32 = 5;
const MAX_VARINT_BYTES = 10;
/** In a message and all that it holds. A megabyte of empty fields would stall its reader. */
const MAX_FIELDS = 2000;

export function encode<Type extends MessageType>(type: Type, message: ProtobufMessage<Type>): Buffer {
  const parts: Uint8Array[] = [];
  for (const [name, [id, fieldType, rule]] of Object.entries(type)) {
    const given = message[name];
    if (given === undefined) continue;
    for (const value of (rule ? given : [given]) as unknown[]) {
      if (fieldType === 'uint') {
        parts.push(varint(id * 8 + VARINT), varint(value as number));
        continue;
      }
      const body =
        fieldType === 'string'
          ? Buffer.from(value as string)
          : fieldType === 'bytes'
            ? (value as Uint8Array)
            : encode(fieldType, value as ProtobufMessage<MessageType>);
      parts.push(varint(id * 8 + DELIMITED), varint(body.length), body);
    }
  }
  return Buffer.concat(parts);
}

/** Skips the fields that `type` leaves out, and throws on malformed bytes. Bytes are copied, so they can be kept. */
export function decode<Type extends MessageType>(type: Type, bytes: Uint8Array): ProtobufMessage<Type> {
  return decodeWithin({ fields: MAX_FIELDS }, type, bytes) as ProtobufMessage<Type>;
}

function decodeWithin(left: { fields: number }, type: MessageType, bytes: Uint8Array): object {
  const fields = Object.entries(type);
  const message: Record<string, unknown> = {};
  let at = 0;
  const take = (length: number) => {
    if (length > bytes.length - at) throw new RangeError('the message ends in the middle of a field');
    at += length;
    return bytes.subarray(at - length, at);
  };
  const readVarint = () => {
    let value = 0;
    for (let i = 0; i < MAX_VARINT_BYTES && at < bytes.length; i++) {
      const byte = bytes[at++] as number;
      value += (byte & 0x7f) * 128 ** i;
      if (byte < 0x80) return value;
    }
    throw new RangeError('a number does not end');
  };
  const readValue = (wireType: number) => {
    if (wireType === VARINT) return readVarint();
    if (wireType === DELIMITED) return take(readVarint());
    if (wireType === FIXED64 || wireType === FIXED32) return take(wireType === FIXED64 ? 8 : 4);
    throw new RangeError(`wire type ${wireType} is unknown`);
  };

  while (at < bytes.length) {
    if (--left.fields < 0) throw new RangeError(`it has over ${MAX_FIELDS} fields`);
    const tag = readVarint();
    const raw = readValue(tag % 8);
    const field = fields.find(([, [id]]) => id === Math.floor(tag / 8));
    if (!field) continue;
    const [name, [, fieldType, rule]] = field;
    if (tag % 8 !== (fieldType === 'uint' ? VARINT : DELIMITED))
      throw new RangeError(`${name} has the wrong wire type`);
    const value = typeof raw === 'number' ? raw : delimited(left, fieldType, raw);
    if (rule) message[name] ??= [];
    if (rule) (message[name] as unknown[]).push(value);
    else message[name] = value;
  }
  return message;
}

function delimited(left: { fields: number }, type: Field[1], bytes: Uint8Array): unknown {
  if (typeof type === 'object') return decodeWithin(left, type, bytes);
  return type === 'string' ? Buffer.from(bytes).toString() : new Uint8Array(bytes);
}

function varint(value: number): Uint8Array {
  const bytes: number[] = [];
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push((rest % 128) + 128);
  return Uint8Array.from([...bytes, rest]);
}
