<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>unglass</groupId>
    <artifactId>unglass-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>unglass-android</artifactId>

  <dependencies>
    <dependency>
      <groupId>unglass</groupId>
      <artifactId>unglass-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.robolectric</groupId>
      <artifactId>android-all</artifactId>
      <version>${android-all.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
