/**
 * Cuts a stream of bytes into JSON documents. A line that is a whole document goes to JSON.parse, which is
 * far faster. Anything else (indented, back to back, huge or broken) goes to a streaming parser.
 */
import { DecodeError } from '../batch.js';
import { utf8Text } from '../json-shape.js';
import { StreamedDocuments } from './streamed-documents.js';

const MAX_LINE_BYTES = 16 * 2 ** 20;
const NEWLINE = 10;

export class JsonSplitter {
  private line = 1;
  /** Where the document being read began. */
  private firstLine = 1;
  private lastFilledLine = 1;
  private documents = 0;
  private oneDocumentALine = true;
  /** True while `emit` runs. An error thrown then is about the whole document, and not about the current line. */
  private emitting = false;
  private buffered: Buffer[] = [];
  private bufferedBytes = 0;
  /** Set while the streaming parser has the input. */
  private stream: StreamedDocuments | undefined;

  constructor(private readonly emit: (document: unknown) => void) {}

  /** For messages. */
  get place(): string {
    const inOneLine = this.firstLine === this.line || (this.documents > 0 && this.oneDocumentALine);
    if (inOneLine) return `line ${this.firstLine}`;
    return this.emitting ? `lines ${this.firstLine} to ${this.line}` : `line ${this.line}`;
  }

  write(chunk: Buffer): void {
    for (let from = 0; from < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, from);
      const piece = chunk.subarray(from, newline < 0 ? chunk.length : newline);
      from += piece.length + 1;
      if (this.stream) this.feed(piece);
      else {
        this.buffered.push(piece);
        this.bufferedBytes += piece.length;
        if (this.bufferedBytes > MAX_LINE_BYTES) this.feed(this.takeBuffered());
      }
      if (newline >= 0) this.endLine();
    }
  }

  /** Gives a warning if the input stops in the middle of a document, after others that were whole. */
  end(): string | undefined {
    if (!this.stream) this.parseLine();
    if (!this.stream?.open) {
      this.stream?.end();
      return undefined;
    }
    this.line = this.lastFilledLine;
    if (this.documents === 0)
      throw new DecodeError('the JSON stops in the middle of a document: it is cut off');
    if (this.oneDocumentALine && this.line > this.firstLine)
      throw new DecodeError('invalid JSON: the line is cut short');
    return `it is cut off in line ${this.line}, so it is read only up to there`;
  }

  private endLine(): void {
    if (!this.stream) this.parseLine();
    // A line break is given to the parser only with the next text, since a cut-off file may end with one.
    if (this.stream?.open) this.stream.breakLine();
    else {
      this.stream?.end();
      this.stream = undefined;
      this.firstLine = this.line + 1;
    }
    this.line++;
  }

  private parseLine(): void {
    const bytes = this.takeBuffered();
    // This also drops a byte-order mark, which joining files may leave on any line.
    const text = utf8Text(bytes).trim();
    if (text === '') return;
    let document: unknown;
    try {
      document = JSON.parse(text);
    } catch {
      this.feed(bytes);
      return;
    }
    this.documents++;
    this.emit(document);
  }

  private feed(text: Buffer): void {
    const bytes = text.at(-1) === 13 ? text.subarray(0, -1) : text;
    if (bytes.every((byte) => byte === 32 || byte === 13 || byte === 9) && this.stream?.atLineStart) return;
    this.lastFilledLine = this.line;
    this.stream ??= new StreamedDocuments((document, whole) => {
      if (this.firstLine < this.line) this.oneDocumentALine = false;
      this.emitting = true;
      this.emit(document);
      this.emitting = false;
      if (!whole) return;
      this.documents++;
      this.firstLine = this.line;
    });
    this.stream.write(bytes);
  }

  private takeBuffered(): Buffer {
    const bytes = this.buffered.length === 1 ? (this.buffered[0] as Buffer) : Buffer.concat(this.buffered);
    this.buffered = [];
    this.bufferedBytes = 0;
    return bytes;
  }
}
