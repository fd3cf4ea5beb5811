#!/usr/bin/env bash
# Installs the two servers that Debian does not package, where the tests look for them:
# MongoDB from conda-forge (needs micromamba), and Kafka's broker from Maven Central (needs Maven and Java 17).
# Usage: test/support/install-servers.sh [mongodb] [kafka]
set -euo pipefail
servers="${STORMGAUGE_TEST_SERVERS:-${XDG_CACHE_HOME:-$HOME/.cache}/stormgauge-test-servers}"
KAFKA_VERSION=4.4.0

install_mongodb() {
  [ -x "$servers/mongodb/bin/mongod" ] || micromamba create -q -y -p "$servers/mongodb" -c conda-forge mongodb
}

install_kafka() {
  [ -d "$servers/kafka/libs" ] && return
  mkdir -p "$servers/kafka"
  cat >"$servers/kafka/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>test</groupId><artifactId>broker</artifactId><version>0</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>$KAFKA_VERSION</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
POM
  mvn -q -B -f "$servers/kafka/pom.xml" dependency:copy-dependencies -DoutputDirectory=partial
  mv "$servers/kafka/partial" "$servers/kafka/libs"
}

[ $# -gt 0 ] || set -- mongodb kafka
for server in "$@"; do
  case $server in
    mongodb | kafka) "install_$server" ;;
    *) echo "There is no server \"$server\". Name mongodb or kafka." >&2 && exit 2 ;;
  esac
done
