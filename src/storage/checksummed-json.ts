// The form of a store's small side files: a line of JSON, and then its CRC-32.
import { crc32 } from 'node:zlib';

export function withChecksum(json: string): string {
  return `${json}\n${crc32(json)}\n`;
}

/** Returns undefined if the content is damaged or cut short. */
export function checkedJson(content: string): string | undefined {
  const [json = '', checksum] = content.split('\n');
  return checksum === String(crc32(json)) ? json : undefined;
}
