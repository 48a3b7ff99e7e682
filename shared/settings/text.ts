/** By byte order mark. Windows PowerShell's `>` writes the first. */
const UTF_16: Readonly<Record<string, string>> = { '255,254': 'utf-16le', '254,255': 'utf-16be' };

/** The text of a file that a person has saved, without its byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(UTF_16[bytes.subarray(0, 2).join()] ?? 'utf-8').decode(bytes);
}
