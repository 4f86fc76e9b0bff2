// Turns a fragment of the worker guides, which assumes a connected `client`, into a whole program.
import type { Language } from './snippets.js';

const WRAPPERS: Record<Language, (fragment: string) => string> = {
  ts: (fragment) => `
import {
  broadcastState, connect, counterMapState, createReader, createWorker, defineJob, json, reducingState, rolling,
  type Source, string, testJob, windowed,
} from '@ebbstore/client';
const client = connect('127.0.0.1:7411');
${fragment}
await client.close();`,

  python: (fragment) => `
import asyncio
from datetime import timedelta
from ebbstore import *
async def main():
    async with Client("127.0.0.1:7411") as client:
${fragment.replace(/^/gm, ' '.repeat(8))}
asyncio.run(main())`,

  go: (fragment) => `
package main
import ("context"; "fmt"; "time"; ebbstore "ebbstore.example/client")
func check(err error) { if err != nil { panic(err) } }
func main() {
ctx := context.Background()
client, err := ebbstore.Connect("127.0.0.1:7411", ebbstore.Config{})
check(err)
defer client.Close()
${fragment}
}`,

  java: (fragment) => `
import ebbstore.client.*;
import java.time.Duration;
import java.util.List;
public class Fragment {
  public static void main(String[] args) {
    try (var client = EbbClient.connect("127.0.0.1:7411")) {
${fragment}
    }
  }
}`,
};

export function withClient(language: Language, fragment: string): string {
  return WRAPPERS[language](fragment);
}
