export const ExitCode = { failed: 1, usage: 2, notFound: 3, unavailable: 4 } as const;

/** Ends a command with a message and an exit code. */
export class CommandFailure extends Error {
  constructor(
    message: string,
    readonly exitCode: number = ExitCode.failed,
    /** The server's error reason, if the server refused the call. */
    readonly reason?: string,
    /** What the server sent with its reason. */
    readonly metadata: Readonly<Record<string, string>> = {},
  ) {
    super(message);
  }
}

export function usageError(message: string): CommandFailure {
  return new CommandFailure(message, ExitCode.usage);
}

/** Returns the call's result, or undefined if the server refuses it for one of `reasons`. */
export async function unless<T>(reasons: readonly string[], call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof CommandFailure && reasons.includes(error.reason ?? '')) return undefined;
    throw error;
  }
}
