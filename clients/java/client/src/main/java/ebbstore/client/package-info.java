/** The client of ebbstore. Start at {@link ebbstore.client.EbbClient}. */
package ebbstore.client;
