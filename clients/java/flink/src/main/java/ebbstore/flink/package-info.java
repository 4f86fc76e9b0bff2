/** The comparison of ebbstore with Apache Flink. It is all tests. */
package ebbstore.flink;
