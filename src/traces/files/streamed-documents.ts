/** Parses JSON documents of any size in bounded memory, by handing over and emptying their lists as they grow. */
import {
  JSONParser,
  type ParsedElementInfo,
  TokenizerError,
  TokenParserError,
  TokenType,
} from '@streamparser/json';
import { DecodeError } from '../batch.js';
import { endsUnit } from '../formats/documents.js';

const HAND_OVER_BYTES = 2 ** 20;
const MAX_UNIT_BYTES = 128 * 2 ** 20;
const MAX_DEPTH = 256;

export class StreamedDocuments {
  private readonly parser = new JSONParser({ separator: '' });
  private depth = 0;
  private written = 0;
  private lineStart = 0;
  private lastToken = 0;
  private handedOver = 0;
  private breakPending = false;

  /** `emit` gets each part of a large document as a smaller one of the same shape, and `whole` with the last. */
  constructor(private readonly emit: (document: unknown, whole: boolean) => void) {
    this.parser.onToken = ({ token, offset }) => {
      this.lastToken = offset;
      if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) this.depth++;
      else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) this.depth--;
      if (this.depth > MAX_DEPTH) throw new DecodeError(`the JSON is nested more than ${MAX_DEPTH} deep`);
    };
    this.parser.onValue = (element) => this.onValue(element);
  }

  /** Whether a document has begun and not ended. */
  get open(): boolean {
    return this.depth > 0;
  }

  get atLineStart(): boolean {
    return this.breakPending;
  }

  breakLine(): void {
    this.breakPending = true;
  }

  write(bytes: Buffer): void {
    if (this.breakPending) {
      this.breakPending = false;
      this.guard(() => this.parser.write('\n'));
      this.lineStart = ++this.written;
    }
    this.guard(() => this.parser.write(bytes));
    this.written += bytes.length;
    if (this.written - this.handedOver > MAX_UNIT_BYTES)
      throw new DecodeError('one trace or record is over the limit of 128 MiB: export it as OTLP JSON Lines');
  }

  /** Fails if a word or a string was left unfinished outside any document. */
  end(): void {
    this.guard(() => this.parser.end());
  }

  private onValue({ value, parent, stack }: ParsedElementInfo): void {
    if (stack.length === 0) {
      this.handedOver = this.lastToken;
      this.emit(value, true);
    }
    if (this.lastToken - this.handedOver < HAND_OVER_BYTES || !Array.isArray(parent)) return;
    const outer = stack.slice(1);
    const holders = [...outer.map((level) => level.value), parent];
    const path = [...outer.map(({ key }) => (typeof key === 'number' ? '*' : key)), '*'].join('.');
    if (!endsUnit(path, holders)) return;
    this.handedOver = this.lastToken;
    this.emit(holders[0], false);
    // Each outer list keeps its last item, which is the one still being read.
    for (const list of holders)
      if (Array.isArray(list)) list.splice(0, list.length - (list === parent ? 0 : 1));
  }

  /** The parser's own messages quote the input, which may hold secrets. */
  private guard(parse: () => void): void {
    try {
      parse();
    } catch (error) {
      if (error instanceof DecodeError) throw error;
      if ((error as NodeJS.ErrnoException).code === 'ERR_ENCODING_INVALID_ENCODED_DATA')
        throw new DecodeError('invalid JSON: the text is not UTF-8');
      if (!(error instanceof TokenizerError || error instanceof TokenParserError)) throw error;
      const offset = Number(/absolute position "(\d+)"/.exec(error.message)?.[1] ?? this.lastToken);
      const column = offset - this.lineStart + 1;
      throw new DecodeError(`invalid JSON${column > 0 ? ` at column ${column}` : ''}`);
    }
  }
}
