package ebbstore.bench;

/** How many events a second a client managed. */
public record Turn(long perSecond, String client) {}
