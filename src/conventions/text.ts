/** Reads a saved file as UTF-8, or as the UTF-16 that Windows PowerShell writes. A byte order mark is dropped. */
export function decodeText(content: Uint8Array): string {
  const encoding = content[0] === 0xff ? 'utf-16le' : content[0] === 0xfe ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding).decode(content);
}
