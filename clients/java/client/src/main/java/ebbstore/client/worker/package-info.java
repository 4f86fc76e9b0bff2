/**
 * Runs keyed jobs. The server decides what happens when, and this package reads sources, calls handlers and writes to
 * sinks: see docs/internals/worker-protocol.md.
 *
 * <p>A {@code Worker} opens one {@code Session} for each claim. There a {@code Feed} for each input sends the keys and
 * times of its records, and the server answers with calls. One key's calls form a {@code Chain}, which the {@code
 * HandlerPool} runs. Each {@code Call} collects its handler's operations, and the {@code Requests} gathers the reports
 * into messages. Sinks and hooks run in order on the thread of {@code Callbacks}.
 */
package ebbstore.client.worker;
