<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>ebbstore</groupId>
    <artifactId>ebbstore-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>ebbstore-kafka</artifactId>
  <description>Runs an ebbstore job as a Kafka consumer group, with exactly-once output</description>

  <dependencies>
    <dependency>
      <groupId>ebbstore</groupId>
      <artifactId>ebbstore-client</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-clients</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <dependency>
      <groupId>ebbstore</groupId>
      <artifactId>ebbstore-client</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
