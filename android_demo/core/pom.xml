<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>unglass</groupId>
    <artifactId>unglass-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>unglass-core</artifactId>

  <dependencies>
    <dependency>
      <groupId>org.jetbrains.kotlinx</groupId>
      <artifactId>kotlinx-serialization-json-jvm</artifactId>
      <version>1.9.0</version>
    </dependency>
  </dependencies>
</project>
