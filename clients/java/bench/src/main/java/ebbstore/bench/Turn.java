package ebbstore.bench;

/** What a client managed. The latencies are of a lane's round, and the CPU time is the process's, for each event. */
public record Turn(long perSecond, double p50Ms, double p99Ms, double clientCpuUs, String client) {}
