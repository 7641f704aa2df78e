<?xml version="1.0" encoding="UTF-8"?>
<!-- `mvn package` builds the jar for Spark 4, and `mvn -Pspark-3.5 package` that for Spark 3.5. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.ballast</groupId>
  <artifactId>ballast-spark</artifactId>
  <version>0.1.0</version>
  <name>Ballast for Spark</name>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>1980-02-01T00:00:00Z</project.build.outputTimestamp>
    <maven.compiler.release>8</maven.compiler.release>
    <grpc.version>1.78.0</grpc.version>
    <protobuf.version>4.33.5</protobuf.version>
    <!-- Each jar is compiled against an early release of its line, and runs on the later ones. -->
    <spark.line>4</spark.line>
    <spark.version>4.0.1</spark.version>
    <scala.line>2.13</scala.line>
    <scala.version>2.13.16</scala.version>
  </properties>

  <profiles>
    <profile>
      <id>spark-4</id>
    </profile>
    <profile>
      <id>spark-3.5</id>
      <properties>
        <spark.line>3.5</spark.line>
        <spark.version>3.5.1</spark.version>
        <scala.line>2.12</scala.line>
        <scala.version>2.12.18</scala.version>
      </properties>
    </profile>
  </profiles>

  <dependencies>
    <dependency>
      <groupId>com.google.protobuf</groupId>
      <artifactId>protobuf-java</artifactId>
      <version>${protobuf.version}</version>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-netty-shaded</artifactId>
      <version>${grpc.version}</version>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-protobuf</artifactId>
      <version>${grpc.version}</version>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-stub</artifactId>
      <version>${grpc.version}</version>
    </dependency>

    <!-- Spark brings Scala and Arrow. -->
    <dependency>
      <groupId>org.scala-lang</groupId>
      <artifactId>scala-library</artifactId>
      <version>${scala.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_${scala.line}</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
      <!-- These are large downloads that the compiler does not need. -->
      <exclusions>
        <exclusion><groupId>io.netty</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.curator</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.hadoop</groupId><artifactId>hadoop-client-runtime</artifactId></exclusion>
        <exclusion><groupId>org.apache.orc</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.parquet</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.apache.zookeeper</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.glassfish.jersey.containers</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.glassfish.jersey.core</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.glassfish.jersey.inject</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.rocksdb</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.scalanlp</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>

  <build>
    <directory>${project.basedir}/target/spark-${spark.line}</directory>
    <finalName>ballast-spark-${spark.line}_${scala.line}-${project.version}</finalName>
    <resources>
      <resource>
        <directory>${project.basedir}/../..</directory>
        <targetPath>META-INF</targetPath>
        <includes><include>LICENSE</include></includes>
      </resource>
      <resource>
        <directory>${project.basedir}</directory>
        <targetPath>META-INF</targetPath>
        <includes><include>THIRD-PARTY</include></includes>
      </resource>
    </resources>

    <plugins>
      <plugin>
        <groupId>io.github.ascopes</groupId>
        <artifactId>protobuf-maven-plugin</artifactId>
        <version>3.10.3</version>
        <configuration>
          <protocVersion>${protobuf.version}</protocVersion>
          <sourceDirectories>
            <sourceDirectory>${project.basedir}/../../proto</sourceDirectory>
          </sourceDirectories>
          <includes><include>ballast/v1/*.proto</include></includes>
          <dependencyScopes><dependencyScope>compile</dependencyScope></dependencyScopes>
          <binaryMavenPlugins>
            <binaryMavenPlugin>
              <groupId>io.grpc</groupId>
              <artifactId>protoc-gen-grpc-java</artifactId>
              <version>${grpc.version}</version>
            </binaryMavenPlugin>
          </binaryMavenPlugins>
        </configuration>
        <executions>
          <execution><goals><goal>generate</goal></goals></execution>
        </executions>
      </plugin>

      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <!-- Otherwise Scala's classes in the same folder make it compile everything each time. -->
          <useIncrementalCompilation>false</useIncrementalCompilation>
          <compilerArgs><arg>-Xlint:-options</arg></compilerArgs>
        </configuration>
      </plugin>

      <plugin>
        <groupId>net.alchim31.maven</groupId>
        <artifactId>scala-maven-plugin</artifactId>
        <version>4.9.6</version>
        <configuration>
          <recompileMode>all</recompileMode>
          <checkMultipleScalaVersions>false</checkMultipleScalaVersions>
          <args>
            <arg>-deprecation</arg>
            <arg>-feature</arg>
            <arg>-unchecked</arg>
            <arg>-Xlint</arg>
            <arg>-Xfatal-warnings</arg>
            <!-- Scala 2.12 lacks its successor. -->
            <arg>-Wconf:cat=deprecation&amp;msg=JavaConverters:s</arg>
          </args>
          <jvmArgs>
            <jvmArg>-XX:TieredStopAtLevel=1</jvmArg>
            <jvmArg>-XX:+UseSerialGC</jvmArg>
          </jvmArgs>
        </configuration>
        <executions>
          <execution><goals><goal>compile</goal></goals></execution>
        </executions>
      </plugin>

      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <!-- Otherwise a second build would shade the jar that the first one shaded. -->
        <configuration><forceCreation>true</forceCreation></configuration>
      </plugin>

      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <version>3.6.1</version>
        <configuration>
          <createDependencyReducedPom>false</createDependencyReducedPom>
          <artifactSet>
            <includes>
              <include>com.google.guava:guava</include>
              <include>com.google.guava:failureaccess</include>
              <include>com.google.code.gson:gson</include>
              <include>com.google.protobuf:protobuf-java</include>
              <include>io.grpc:*</include>
              <include>io.perfmark:*</include>
            </includes>
          </artifactSet>
          <filters>
            <filter>
              <artifact>*:*</artifact>
              <excludes>
                <exclude>**/*.proto</exclude>
                <exclude>META-INF/maven/**</exclude>
                <exclude>META-INF/native-image/**</exclude>
                <exclude>META-INF/proguard/**</exclude>
                <exclude>META-INF/versions/**</exclude>
                <!-- TLS comes from the JDK. -->
                <exclude>META-INF/native/*tcnative*</exclude>
              </excludes>
            </filter>
          </filters>
          <relocations>
            <relocation>
              <pattern>com.google</pattern>
              <shadedPattern>ballast.shaded.com.google</shadedPattern>
            </relocation>
            <relocation>
              <pattern>io.ballast.v1</pattern>
              <shadedPattern>ballast.shaded.io.ballast.v1</shadedPattern>
            </relocation>
            <relocation>
              <pattern>io.grpc</pattern>
              <shadedPattern>ballast.shaded.io.grpc</shadedPattern>
            </relocation>
            <relocation>
              <pattern>io.perfmark</pattern>
              <shadedPattern>ballast.shaded.io.perfmark</shadedPattern>
            </relocation>
            <!-- Netty finds its library for Unix sockets by the name of its own package. -->
            <relocation>
              <pattern>META-INF/native/libio_grpc</pattern>
              <shadedPattern>META-INF/native/libballast_shaded_io_grpc</shadedPattern>
            </relocation>
          </relocations>
          <transformers>
            <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer"/>
          </transformers>
        </configuration>
        <executions>
          <execution><goals><goal>shade</goal></goals></execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
