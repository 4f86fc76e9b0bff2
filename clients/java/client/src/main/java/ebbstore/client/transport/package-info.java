/** Carries operations to the server. It is public only for {@link ebbstore.client}, and is no part of the API. */
package ebbstore.client.transport;
